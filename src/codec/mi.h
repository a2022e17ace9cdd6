// mi.h: one line of output from GDB's machine interface.
//
// It is lenient, as debuggers are not always grammatical: any value may lack a name, and a line
// that breaks off keeps what came before.
#pragma once
#include "base/arena.h"

#include <stdint.h>

struct mi_value {
    const char *name; // Empty if it has none.
    const char *text; // Empty for a tuple or a list.
    const struct mi_value *first, *next;
};

// Zeroed is empty.
struct mi_record {
    char type;        // '^' result, '*' run state, '=' notice, '~' '@' '&' text; 0 for other lines.
    uint64_t token;   // The number that its command was sent with; or 0.
    const char *name; // "done", "stopped"; for text and other lines, their text.
    struct mi_value results;
    struct arena arena;
};

// Replaces the record. `line` need not end in a zero.
void mi_record_parse(struct mi_record *record, const char *line, size_t length);
void mi_record_deinit(struct mi_record *record);

// The first member with that name, or NULL. `value` may be NULL too.
const struct mi_value *mi_find(const struct mi_value *value, const char *name);

// Its text, or "".
const char *mi_text(const struct mi_value *value, const char *name);

// Its text as a C integer, in any base; 0 if it is none.
uint64_t mi_number(const struct mi_value *value, const char *name);

// record_schema.h: describes each type of record once, for the code that treats all types alike.
//
// The writer takes a record's size from here. The recorder takes from here what agents may send,
// and which fields to put in the recording's terms. The window takes what to keep, and which other
// records each one needs beside it. So a new record is a struct and one entry in record_schema.c:
//
//     [RECORD_UNSEEN] = {WIDTH(unseen), WINDOW_WORK, AGENT_DESCRIPTION,
//         {TIME(unseen, time_ns), SCOPE(unseen), TEXT(unseen, cause)}},
#pragma once
#include "recording/records.h"

#include <stdbool.h>
#include <stddef.h>

// How the window of `top` keeps a record.
enum window_role {
    WINDOW_NONE,       // Not at all, or by a rule of its own.
    WINDOW_DEFINITION, // By its key.
    WINDOW_PART,       // A definition of which one key has several, in order.
    WINDOW_READING,    // Of a thread, at the time in its first field. Kept while in the window.
    WINDOW_WORK,       // While in the window, and then by its key if it has one.
};

// Whether agents may send a record.
enum agent_role {
    AGENT_NEVER,
    AGENT_DESCRIPTION, // Kept even during a delay.
    AGENT_EVENT,
};

enum record_field_kind {
    RECORD_FIELD_END,       // Closes a list of fields.
    RECORD_FIELD_KEY,       // The number by which other records refer to this one.
    RECORD_FIELD_SCOPE,     // Its key, and those of scoped records that it refers to, lie in this.
    RECORD_FIELD_REFERENCE, // The key of a record of type `target`, or the number of a string.
    RECORD_FIELD_TIME,      // On the host's clock.
    RECORD_FIELD_DURATION,  // From the time in the field before it.
};

// A plain number has none of these, and a field with several meanings has several.
struct record_field {
    uint8_t kind; // enum record_field_kind
    uint8_t index;
    uint8_t target;
};

enum { RECORD_DESCRIBED_FIELD_LIMIT = 9 };

struct record_schema {
    uint8_t width; // In fields; 0 for a type that is not known.
    enum window_role window_role;
    enum agent_role agent_role;
    struct record_field fields[RECORD_DESCRIBED_FIELD_LIMIT + 1];
};

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name takes no parentheses.
#define RECORD_FIELD_EACH(field, schema) \
    for (const struct record_field *field = (schema)->fields; field->kind; field++)
// NOLINTEND(bugprone-macro-parentheses)

extern const struct record_schema record_schemas[RECORD_TYPE_LIMIT];

// Accepts any number, as from a file.
static inline const struct record_schema *record_schema_of(uint64_t type)
{
    return &record_schemas[type < RECORD_TYPE_LIMIT ? type : RECORD_STRINGS];
}

static inline size_t record_size(uint64_t type)
{
    return record_schema_of(type)->width * sizeof(int64_t);
}

// The first field of that kind, or NULL.
const struct record_field *record_find_field(uint64_t type, enum record_field_kind kind);

// What identifies a record in a recording.
struct record_key {
    int64_t type, scope, number;
};

// The record's own key, for its key field; for a reference, that of the record referred to.
struct record_key record_key_in(uint64_t type, const int64_t *record,
                                const struct record_field *field);

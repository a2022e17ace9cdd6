// probe_notes.h: the static probes (USDT) that an ELF file describes in its notes.
#pragma once
#include "binary/binary.h"
#include "binary/probe_operand.h"
#include "binary/symbols.h"

// One place where a probe fires. Its strings last as long as the binary.
struct probe_note {
    const char *provider, *name, *forms;
    uint64_t address;
    uint64_t semaphore; // Of a 16-bit count that the program tests first; 0 if it has none.
};

typedef VECTOR(struct probe_note) probe_note_list;

// Appends the file's probes, by address.
void probe_notes_read(const struct binary *binary, probe_note_list *out);

// Returns the number of operands.
size_t probe_note_operands(const struct probe_note *note, struct symbols *symbols,
                           struct probe_operand operands[PROBE_MAX_OPERANDS]);

// If the file is a dynamic loader or holds one: the empty function that it calls, for debuggers,
// when libraries have come or gone, before any of their code runs. Else 0.
uint64_t probe_notes_loader_hook(const struct binary *binary, struct symbols *symbols);

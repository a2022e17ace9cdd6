// code_search.h: where a function starts, or a source line's code lies, in one ELF file.
#pragma once
#include "binary/symbols.h"

struct code_query {
    const char *function; // As in the source, with or without its scope; or as the linker has it.
    const char *file;     // Or NULL. Whole components at the end of the path.
    uint32_t line;
    // A line has many pieces, and any may run first. Counting its visits needs just one in each
    // copy of its function.
    bool wants_one_per_copy;
};

// Zeroed is empty. Addresses are the file's own.
struct code_matches {
    VECTOR(uint64_t) addresses;
    const char *indirect_name; // A match that only picks an implementation when it is loaded.
    bool has_file;             // The file's name matched, whether or not the line did.
    uint32_t next_line;        // The nearest later one that has code; or 0.
};

void code_matches_deinit(struct code_matches *matches);

// Finds `function` if it is set, else the line. Overloads, instances of a template, a compiler's
// specialised copies, and PoCL's build of an OpenCL kernel all match.
void code_search(struct symbols *symbols, const struct code_query *query,
                 struct code_matches *matches);

// Whether `wanted` names the function `name`, which may be mangled, or have its parameters.
bool code_search_name_matches(const char *name, const char *wanted);

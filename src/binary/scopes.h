// scopes.h: the DWARF function, inlined calls and line at an address.
//
// It keeps an index of its own, since Clang writes no .debug_aranges and libdw searches a whole
// unit for each address.
#pragma once
#include "base/arena.h"
#include "binary/symbols.h"

#include <elfutils/libdw.h>

struct scope_range {
    uint64_t start, end;
    Dwarf_Die entry;
    size_t unit; // For a unit's range: its number.
};

typedef VECTOR(struct scope_range) scope_range_list;

struct scopes {
    scope_range_list unit_ranges;
    VECTOR(struct scope_unit {
        bool is_indexed;
        scope_range_list functions;
    }) units;
};

void scopes_init(struct scopes *scopes, Dwarf *dwarf);
void scopes_deinit(struct scopes *scopes);

// `frames` holds the outermost frame. This gives it its line, and a name if it has none, and adds
// the inlined ones. Their names are still mangled, and paths may be kept in `strings`.
void scopes_describe(struct scopes *scopes, uint64_t address, source_frame_list *frames,
                     struct arena *strings);

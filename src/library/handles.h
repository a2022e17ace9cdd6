// handles.h: what lies behind the library's opaque types.
#pragma once
#include "analysis/selection/trace_part.h"
#include "analysis/table.h"
#include "base/error.h"

#include <lanewise/lanewise.h>

struct lanewise_trace {
    struct trace whole; // This and the lens are zeroed in one from `lanewise_select`.
    struct lens lens;
    struct trace_part part;
    bool has_details;
};

// Every public function that allocates does its work through this. Returns the work's error, or
// one that says that memory ran out.
struct lanewise_error *library_call(struct error *(*work)(void *context), void *context);

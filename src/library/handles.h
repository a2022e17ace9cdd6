// handles.h: what lies behind the library's opaque types.
#pragma once
#include "analysis/selection/trace_part.h"
#include "analysis/table.h"
#include "base/error.h"

#include <lanewise/lanewise.h>

struct lanewise_trace {
    struct trace whole;
    struct lens lens;
    struct trace_part part;
    bool has_details;
};

// The public error is the internal one under another name.
static inline struct lanewise_error *publish_error(struct error *error)
{
    return (struct lanewise_error *)error;
}

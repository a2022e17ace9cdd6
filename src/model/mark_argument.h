// mark_argument.h: one argument of a mark, by the name that a user gave.
#pragma once
#include "model/trace.h"

// NULL if the mark has none of that name. Valid until another list of arguments is added.
static inline const struct argument *mark_argument(const struct trace *trace,
                                                   const struct mark *mark, string_id name)
{
    struct argument_list arguments = trace_arguments(trace, name ? mark->arguments : 0);
    for (size_t i = 0; i < arguments.count; i++)
        if (arguments.items[i].name == name)
            return &arguments.items[i];
    return NULL;
}

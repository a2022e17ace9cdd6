// pmp_tree.h: each thread's stacks as the tree that gdbpmp prints, character for character.
#pragma once
#include "model/trace.h"

#include <stdio.h>

struct pmp_options {
    // Threads are read at this many evenly spaced instants. With 0, their own samples are used.
    int64_t instants;
    const char *match, *exclude; // Comma-separated parts of threads' names; or NULL.
    double threshold_percent;    // A node below it is printed, but not its children.
    int64_t width;
    bool is_inverted, truncates;
};

void pmp_tree_print(FILE *stream, const struct trace *trace, const struct pmp_options *options);

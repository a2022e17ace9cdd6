// lineage.h: finds the new descendants of launched processes, even those whose parent has gone, as
// a daemon's has within microseconds.
//
// They inherit a mark: a huge value of the limit on file locks, which Linux keeps and never
// applies.
#pragma once
#include "target/process.h"

// Zeroed has marked nothing.
struct lineage {
    bool has_marked;
    int counter_file;
    pid_t older, newer; // The last ids that the system had given out, at the last two searches.
};

void lineage_deinit(struct lineage *lineage);
void lineage_mark(struct lineage *lineage, pid_t pid);

// Appends the marked threads that began since the search before last.
void lineage_search(struct lineage *lineage, pid_list *out);

// lineage.h: finds the new descendants of launched processes, even those whose parent has gone, as
// a daemon's has within microseconds.
//
// They inherit a mark: a huge value of the limit on file locks, which Linux keeps and never
// applies.
#pragma once
#include "target/process.h"

struct lineage {
    bool has_marked;
    int counter_file;
    pid_t last_ids[3]; // That the system had given out, at the last refreshes; newest first.
};

void lineage_init(struct lineage *lineage);
void lineage_deinit(struct lineage *lineage);
void lineage_mark(struct lineage *lineage, pid_t pid);
void lineage_refresh(struct lineage *lineage);

// While this stays the same, no thread has begun anywhere. 0 if that cannot be said.
pid_t lineage_quiet_id(const struct lineage *lineage);

// Appends the marked threads that began since the refresh before last.
void lineage_search(const struct lineage *lineage, pid_list *out);

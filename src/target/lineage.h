// lineage.h: finds the new descendants of a launched program whose parent has gone, as a daemon's
// has within microseconds. We ask the kernel to make them our own children, which also keeps them
// readable where Yama allows that only to an ancestor.
#pragma once
#include "target/process.h"

struct lineage {
    bool adopts_orphans;
    pid_list strangers; // Children that we had before.
    int counter_file;
    pid_t last_ids[3]; // That the system had given out, at the last refreshes; newest first.
};

void lineage_init(struct lineage *lineage);
void lineage_deinit(struct lineage *lineage);

// Call it before the launch.
void lineage_adopt_orphans(struct lineage *lineage);

void lineage_refresh(struct lineage *lineage);

// While this stays the same, no thread has begun anywhere. 0 if that cannot be said.
pid_t lineage_quiet_id(const struct lineage *lineage);

// Appends the adopted processes.
void lineage_search(const struct lineage *lineage, pid_list *out);

// siblings.h: a parent waits for its children one after another, but they run side by side. So the
// last to exit was holding it up during the earlier waits too, if it was at work all along.
#pragma once
#include "model/trace.h"

// Start as `SCOPED(siblings) siblings = {trace};`.
struct siblings {
    const struct trace *trace;
    uint32_t parent_plus_one;
    struct interval waiting; // The parent's latest waits in a row.
    VECTOR(uint8_t) is_busy; // By thread: one more than the answer, or 0 if not yet asked.
};

void siblings_deinit(struct siblings *siblings);

// For each wait for a child, by thread and then time. Returns for how long before the wait that
// child had been holding the parent up. `child` may be NO_ROW.
int64_t siblings_measure_lead(struct siblings *siblings, const struct activity *wait,
                              uint32_t child);

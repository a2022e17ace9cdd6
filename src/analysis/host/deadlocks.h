// deadlocks.h: threads that wait for each other's locks.
//
// A stall is one thread's long, unbroken wait for one lock with one holder. From each stall we go
// to its holder's stall at that time, and so on; to come back to the first is a deadlock:
//
//     transfer   waits for the journal, held by audit       from 0.1 s to 4.0 s
//     audit      waits for the accounts, held by transfer   from 0.2 s to 4.0 s
//
// is one from 0.2 s. A holder is read only once a tick, so under heavy contention the readings can
// show a cycle that never was; but not one that lasts while none of its threads runs.
//
// Some locks, as Python's `Lock`, do not say who holds them. A deadlock is then only suspected:
// where threads are stalled on different locks until their process ends,
// and the rest of it hardly runs.
#pragma once
#include "model/trace.h"

struct stall {
    int64_t start_ns, end_ns;
    uint64_t address;
    uint32_t thread, holder; // The holder may be NO_ROW.
    stack_id stack;
    enum lock_kind kind;
};

struct deadlock {
    struct interval time;   // When all of its sides were stalled.
    struct row_range sides; // In a cycle, each waits for the next, and the last for the first.
    bool is_suspected;      // Its sides are then in no order.
};

// Zeroed is empty.
struct deadlocks {
    VECTOR(struct deadlock) found; // The certain ones first, and of those the longest.
    VECTOR(struct stall) sides;
};

#define LEAST_DEADLOCK_NS 100000000

void deadlocks_find(const struct trace *trace, struct deadlocks *deadlocks);
void deadlocks_deinit(struct deadlocks *deadlocks);

// Whether a wait is that of a side, or of a thread that is stuck behind one.
bool deadlocks_explain(const struct trace *trace, const struct deadlocks *deadlocks,
                       const struct lock_wait *wait);

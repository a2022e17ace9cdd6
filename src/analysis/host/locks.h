// locks.h: the lock for which threads waited longest, and what its holder was doing.
#pragma once
#include "model/trace.h"

struct convoy {
    enum lock_kind kind;
    int32_t rank;
    uint64_t address;
    int64_t waiting_ns;    // Added up over threads.
    int64_t contended_ns;  // For how long at least one thread waited.
    uint32_t waiter_count; // Threads that ever waited.
    stack_id stack;        // The costliest stack of the function that waited most.
    // The same for the holder, with the part of `waiting_ns` that it caused. Empty if no holder's
    // stack is known.
    stack_id holder_stack;
    int64_t holder_ns;
};

// Waits in a deadlock are no part of one. False if no thread waited for a lock otherwise.
bool locks_find_convoy(const struct trace *trace, struct convoy *convoy);

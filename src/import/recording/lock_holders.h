// lock_holders.h: charges each wait for a lock to what its holder was doing.
//
// A lock's holder is read once a tick while it has waiters. Each part of a wait goes to the nearest
// reading, and to what that holder was doing at that very moment, since it may let go at once.
#pragma once
#include "model/trace.h"

struct owner_reading {
    int64_t time_ns;
    uint64_t address;
    uint32_t process;
    uint32_t owner; // A thread, or NO_ROW.
};

typedef VECTOR(struct owner_reading) owner_reading_list;

// Splits the trace's lock waits. Each thread's `activities` must be set, and in order of time.
void lock_holders_assign(struct trace *trace, owner_reading_list *readings, int64_t period_ns);

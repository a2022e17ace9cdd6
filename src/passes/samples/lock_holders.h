// lock_holders.h: charges each wait for a lock to what its holder was doing.
//
// A lock's holder is read once a tick while it has waiters. Each part of a wait goes to the nearest
// reading, and to what that holder was doing at that very moment, since it may let go at once.
#pragma once
#include "passes/samples/owner_readings.h"

// Splits the trace's lock waits, by readings that have been described.
void lock_holders_assign(struct trace *trace, const owner_reading_list *readings,
                         int64_t period_ns);

// owner_readings.h: who held a lock that had waiters, as read once a tick, and what it was doing.
#pragma once
#include "passes/samples/sampled_thread.h"

int lock_moment_compare_locks(const struct lock_moment *left, const struct lock_moment *right);

// By lock, then time. For rows that begin with a `struct lock_moment`.
int lock_moment_compare(const void *left, const void *right);

// Sorts them, and takes each holder's stack and state from its activities, which must be set.
void owner_readings_describe(owner_reading_list *readings, const struct trace *trace);

// A lock may be held for far less than a period, so the holder's nearest sample may be of code
// outside it. Where waits have exact times, their starts and ends mark out single holds. This
// prefers a sample from within the very hold, or else from within one of like length by the
// same thread.
void owner_readings_prefer_holds(owner_reading_list *readings, const struct trace *trace,
                                 const sampled_thread_list *threads);

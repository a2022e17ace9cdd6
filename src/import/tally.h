// tally.h: turns the counted stacks of a profile, which has no timeline, into activities.
#pragma once
#include "model/builder.h"

// Lays each thread's activities end to end. Zeroed but for `trace` is empty.
struct tally {
    struct trace *trace;
    VECTOR(int64_t) thread_ends_ns;
    int64_t total_ns, total_samples;
};

void tally_deinit(struct tally *tally);

// Adds `activity` at its `start_ns` or after its thread's last, whichever is later, and as long as
// `length_ns`, which in a profile without durations is its samples. A negative or absurd weight is
// counted as damage at `offset`.
void tally_add(struct tally *tally, struct activity activity, int64_t length_ns, int64_t offset);

// The one thread of a profile that does not tell threads apart.
uint32_t tally_anonymous_thread(struct trace *trace);

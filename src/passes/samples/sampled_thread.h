// sampled_thread.h: from one thread's changes of state and readings of its stack, to activities
// that cover its life.
//
// The changes give exactly how long it ran and slept; the readings say where. Running time goes to
// the nearest sample, counted in running time. A sleep has the stack that was read in it. One too
// short to be read has that of the nearest sleep of like length that was: the chance of a reading
// depends only on the length, so those are a fair sample of it. All this happens within each
// stratum (strata.h). Time that no reading stands for has the stack of the device call that it
// lies in, or else an empty one.
#pragma once
#include "passes/samples/strata.h"

struct sampling_facts {
    struct interval extent;
    struct sampler_traits sampler;
    double borrowed_ns; // Added to: blocked time whose stack is that of a like sleep.
};

// Appends activities in order of time, and a lock wait, with no holder yet, for each sleep on a
// lock. Leaves the samples in order of time.
void sampled_thread_build(struct sampled_thread *sampled, struct known_times *known,
                          uint32_t thread, struct sampling_facts *facts, struct trace *trace);

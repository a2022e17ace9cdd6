// place_samples.h: the pass that turns `trace->sampling` into activities and lock waits.
// sampled_thread.h tells how.
#pragma once
#include "model/trace.h"

// Spans must be sorted and operations linked to their launches. Calls must not have been given
// their contexts yet.
void place_samples(struct trace *trace);

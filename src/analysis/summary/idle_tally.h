// idle_tally.h: the causes of all devices' idle time together.
#pragma once
#include "analysis/summary/latency.h"

// Fills the summary's `idle_tally` from its `gaps`. A thread's events are read once, and weighed by
// the number of devices that were waiting for it.
void idle_tally_fill(struct summary *summary, struct latency *latency);

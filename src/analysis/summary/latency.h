// latency.h: what lies behind the idle time between launches and their operations.
#pragma once
#include "analysis/summary/summary.h"
#include "base/clock.h"

#define LATENCY_NAME "launch latency"

// A device starts queued work within some microseconds, unless something holds that back.
#define LONG_QUEUE_WAIT_NS (200 * MICROSECOND_NS)

// Start as `SCOPED(latency) latency = {SITE_TALLY, SITE_TALLY};`.
struct latency {
    struct map in_calls;   // While the call was still running: by call and site.
    struct map afterwards; // By operation and site.
    int64_t queued_ns;     // The long stretches among those afterwards.
};

void latency_deinit(struct latency *latency);

// `time` is the part of the gap after its launch began.
void latency_add(struct latency *latency, struct summary *summary, const struct idle_gap *gap,
                 struct interval time);

// The {site} with most of it, and whether that {is_in_call} or lay before the operation.
struct evidence latency_measure_cause(const struct latency *latency, struct summary *summary,
                                      int64_t latency_ns);

// latency.h: what lies behind the idle time between launches and their operations.
#pragma once
#include "analysis/summary/summary.h"

#define LATENCY_NAME "launch latency"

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

// "of which 62% before gemm <- forward"; or 0 if nothing stands out.
string_id latency_break_down(const struct latency *latency, struct summary *summary,
                             int64_t latency_ns);

// A sentence if much of the idle time is latency only in name; else 0.
string_id latency_caveat(const struct latency *latency, const struct summary *summary);

// strata.h: divides a thread's life by the spans that were open on it, and by whether a device was
// waiting for it.
//
// Those have exact times, while a sample stands for a whole period around it. Left to itself it
// would be spread over spans and idle gaps in which its code never ran. So each nest of spans is a
// stratum, or two, and a reading of the stack stands only for time in its own.
#pragma once
#include "model/trace.h"

// A range, a pair of probes or a call to a device's runtime.
struct known_span {
    int64_t start_ns, end_ns; // Not empty.
    string_id name;
    stack_id call; // A call's own stack; else 0.
};

typedef VECTOR(struct known_span) known_span_list;

struct known_times {
    known_span_list spans;
    interval_list awaited; // A device was idle until this thread's launch. They may overlap.
};

static inline void known_times_deinit(struct known_times *known)
{
    VECTOR_FREE(&known->spans);
    VECTOR_FREE(&known->awaited);
}

// It lasts until the next one starts.
struct stratum_visit {
    int64_t start_ns;
    uint32_t stratum;
    bool has_same_spans; // As the one before: only a device has changed, and a sleep may go on.
};

typedef VECTOR(struct stratum_visit) stratum_visit_list;

struct strata {
    stratum_visit_list visits; // From the beginning of time. Neighbours differ.
    VECTOR(stack_id) calls;    // By stratum; 0 unless it is the inside of a call.
};

// Shorter times are within the error of a sample's time, and could be millions a second.
enum { SHORTEST_KNOWN_TIME_NS = 10000 };

// Sorts the times. Stratum 0 is what lies outside them all.
void strata_init(struct strata *strata, struct known_times *known, int64_t period_ns);
void strata_deinit(struct strata *strata);

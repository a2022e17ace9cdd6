// latency.h: what lies behind the idle time between launches and their operations.
//
// A mean would hide a few long delays among many short ones, so outliers are rows of their own, by
// their cause. With 230 delays of 2 us, and 3 of 400 us while a module was loaded:
//
//     launch latency (outliers: loading code)    3 x 400 us
//     launch latency                           230 x 2.00 us
#pragma once
#include "analysis/summary/summary.h"
#include "base/clock.h"

// A device starts queued work within some microseconds, unless something holds that back.
#define LONG_QUEUE_WAIT_NS (200 * MICROSECOND_NS)

// An outlier is at least this long, and this many times the median rounded down to a power of two.
#define SHORTEST_OUTLIER_NS (50 * MICROSECOND_NS)
enum { OUTLIER_FACTOR = 16 };

// All but the first are outliers.
enum delay_kind {
    DELAY_USUAL,
    DELAY_UNEXPLAINED,
    DELAY_LOADING,      // The runtime says that it was loading or compiling code.
    DELAY_PROFILER,     // The profiler says that it was at work itself.
    DELAY_FIRST_LAUNCH, // Inside the trace's first launch of a kernel.
    DELAY_PAGEABLE,     // Inside a call that copies pageable memory.
    DELAY_KIND_COUNT,
};

// A span that explains the delays that it covers.
struct stated_delay {
    struct interval time;
    int64_t reach_ns; // The latest end of this and the earlier ones.
    uint32_t thread;
    enum delay_kind kind;
    bool is_of_any_thread;
};

struct latency {
    struct delay_total {
        string_id name;
        int64_t in_calls_ns, afterwards_ns; // While the call was still running, and after it.
    } kinds[DELAY_KIND_COUNT];
    int64_t queued_ns; // The long stretches among those afterwards.

    int64_t outlier_ns; // The least that counts as one. The rest is filled only if there is any.
    VECTOR(struct stated_delay) stated; // By start.
    struct map first_launches;          // From a device and a kernel's name to an operation.
};

// The summary must have its gaps.
void latency_init(struct latency *latency, const struct summary *summary);
void latency_deinit(struct latency *latency);

// `time` is the part of the gap after its launch began. Returns the name of its row.
string_id latency_add(struct latency *latency, const struct trace *trace,
                      const struct idle_gap *gap, struct interval time);

// Of the row with that name: the {site} with most of it, and whether that {is_in_call} or lay
// before the operation. Zeroed if it is no row of latency.
struct evidence latency_measure_cause(const struct latency *latency, struct summary *summary,
                                      string_id name, int64_t latency_ns);

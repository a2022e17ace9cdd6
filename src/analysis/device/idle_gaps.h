// idle_gaps.h: when a device was idle, and why.
//
// A gap is `host` time until the launch of the operation that ends it began, shared out by what the
// launching thread was doing. The rest is `dependency` or `launch`; with no launch, `unknown`.
// Unseen time (see unseen.h) is in no gap.
#pragma once
#include "analysis/host/host_activity.h"
#include "model/device_gaps.h"

enum idle_cause { IDLE_HOST, IDLE_LAUNCH, IDLE_DEPENDENCY, IDLE_UNKNOWN };

// A stretch of a gap with one cause. For `host` the stack is the launching thread's, and is empty
// where that was not seen; for the others it is the calling context of the operation.
struct idle_part {
    int64_t start_ns, end_ns;
    stack_id stack;
    string_id syscall;
    uint8_t cause; // enum idle_cause
    uint8_t state; // enum thread_state
};

typedef VECTOR(struct idle_part) idle_part_list;

// Appends a device's gaps within the selection, in order of time.
void idle_gaps_find(const struct trace *trace, uint32_t device, idle_gap_list *out);

// Replaces the contents of `out` with parts that tile the gap, in order of time.
void idle_gap_explain(struct host_activity *host, const struct idle_gap *gap, idle_part_list *out);

// The last of those parts, which is not `host`. It has no length if the launch came too late.
struct idle_part idle_gap_after_launch(const struct idle_gap *gap);

// Replaces the contents of `out` with `host` parts that tile an interval of a launching thread.
void idle_host_explain(struct host_activity *host, uint32_t thread, struct interval time,
                       idle_part_list *out);

// The word that views print.
const char *idle_cause_name(enum idle_cause cause);

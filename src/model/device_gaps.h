// device_gaps.h: the time between a device's operations, which is either unseen or idle. Placing
// samples and the `idle` view both go by this, so they agree on every gap.
#pragma once
#include "model/trace.h"

// Time between two operations or unseen stretches of a device. The launch is late until
// `launch_ns`.
struct idle_gap {
    int64_t start_ns, end_ns;
    int64_t launch_ns; // When the launch of the operation that ends it began; NO_NUMBER if none.
    uint32_t device;
    uint32_t operation; // That ends it; NO_ROW if unseen time does, or a selection left it out.
    uint32_t thread;    // That launched the operation; or NO_ROW.
    stack_id stack;     // The operation's calling context.
    bool awaits_event;
};

typedef VECTOR(struct idle_gap) idle_gap_list;

struct unseen_stretch {
    int64_t start_ns, end_ns;
    string_id cause; // The earliest, where several overlap.
};

typedef VECTOR(struct unseen_stretch) unseen_list;

// Appends a device's stated stretches, sorted and disjoint, whatever ran in them.
void unseen_stated(const struct trace *trace, uint32_t device, unseen_list *out);

// Appends a device's idle gaps in order of time, whatever the selection. Operations must be sorted
// and linked to their launches.
void idle_gaps_between_operations(const struct trace *trace, uint32_t device, idle_gap_list *out);

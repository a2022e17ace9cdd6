// selected.h: what a selection leaves in a trace, besides fewer rows.
#pragma once
#include "model/host.h"

// Selected time on one lane. A lane's windows are sorted and disjoint.
struct window {
    int64_t start_ns, end_ns;
    int64_t earlier_ns; // The length of the lane's earlier windows.
};

// Time between two operations of a device. The launch is late until `launch_ns`.
struct idle_gap {
    int64_t start_ns, end_ns;
    int64_t launch_ns; // When the launch of the operation that ends it began; NO_NUMBER if none.
    uint32_t device;
    uint32_t operation; // That ends it; NO_ROW if a selection left it out.
    uint32_t thread;    // That launched the operation; or NO_ROW.
    stack_id stack;     // The operation's calling context.
    bool awaits_event;
};

typedef VECTOR(struct idle_gap) idle_gap_list;

// Zeroed unless a selection was applied.
struct selected_lanes {
    bool is_narrowed;
    VECTOR(struct window) windows;
    VECTOR(struct row_range) threads, devices; // Each one's windows.
    idle_gap_list gaps; // Found while the operations around the selection were still there.
    VECTOR(struct row_range) device_gaps;
};

static inline void selected_lanes_deinit(struct selected_lanes *lanes)
{
    VECTOR_FREE(&lanes->windows);
    VECTOR_FREE(&lanes->threads);
    VECTOR_FREE(&lanes->devices);
    VECTOR_FREE(&lanes->gaps);
    VECTOR_FREE(&lanes->device_gaps);
}

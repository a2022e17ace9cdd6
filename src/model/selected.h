// selected.h: what a selection leaves in a trace, besides fewer rows.
#pragma once
#include "model/host.h"

// Selected time on one lane. A lane's windows are sorted and disjoint.
struct window {
    int64_t start_ns, end_ns;
    int64_t earlier_ns; // The length of the lane's earlier windows.
};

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

enum segment_kind { SEGMENT_HOST, SEGMENT_DEVICE, SEGMENT_LATENCY, SEGMENT_UNSEEN };

// A stretch of a critical path.
struct segment {
    int64_t start_ns, end_ns;
    // A thread, for the host; a device, for unseen time; else the operation that ran or was about
    // to. That of a latency is NO_ROW if a selection left it out.
    uint32_t row;
    // The operation's calling context. For the host, set only where the thread is on the path as
    // the holder of a lock.
    stack_id stack;
    int32_t rank;
    uint8_t kind;      // enum segment_kind
    bool is_inferred;  // So was the edge that led the path here.
    const char *cause; // Of a latency: why the operation had not yet started.
};

typedef VECTOR(struct segment) segment_list;

// Zeroed unless a selection was applied.
struct selected_lanes {
    bool is_narrowed;
    VECTOR(struct window) windows;
    VECTOR(struct row_range) threads, devices; // Each one's windows.
    idle_gap_list gaps; // Found while the operations around the selection were still there.
    VECTOR(struct row_range) device_gaps;
    VECTOR(struct window) traced_lives; // By thread: from its first span to its last, beforehand.
    // By thread, then start: what a thread did in all of its devices' time, where that is more than
    // its own. The devices' idle time is explained from these.
    VECTOR(struct activity) launcher_activities;
    segment_list path; // The selected part of the whole run's critical path; or empty.
};

static inline void selected_lanes_deinit(struct selected_lanes *lanes)
{
    VECTOR_FREE(&lanes->windows);
    VECTOR_FREE(&lanes->threads);
    VECTOR_FREE(&lanes->devices);
    VECTOR_FREE(&lanes->gaps);
    VECTOR_FREE(&lanes->device_gaps);
    VECTOR_FREE(&lanes->traced_lives);
    VECTOR_FREE(&lanes->launcher_activities);
    VECTOR_FREE(&lanes->path);
}

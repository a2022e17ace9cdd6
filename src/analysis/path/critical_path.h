// critical_path.h: the chain of host work, launches, operations and waits that ends last.
#pragma once
#include "analysis/selection/selected_time.h"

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

// Appends one path for each rank. A path's segments are in time order and leave no gap, other than
// the time that a selection left out, and in a launcher's the time of its ranks.
void critical_path_find(const struct trace *trace, segment_list *path);

// Appends the parts of a segment that lie in the windows.
void segment_append_cut(segment_list *path, struct segment segment, struct window_list windows);

static inline bool segment_is_of_operation(const struct segment *segment)
{
    return segment->kind == SEGMENT_DEVICE || segment->kind == SEGMENT_LATENCY;
}

// "host", "device", "latency" or "unseen".
const char *segment_kind_name(enum segment_kind kind);

// An operation's name, the cause of a latency, a thread's name, or words for unseen time.
string_id segment_name(const struct trace *trace, const struct segment *segment);

// operation_index.h: a finished trace's operations in another order, for searching by time.
#pragma once
#include "model/trace.h"

enum operation_order {
    ORDER_STREAM_LAUNCH, // By stream, then by when it was launched.
    ORDER_DEVICE_LAUNCH, // By device, then by when it was launched.
    ORDER_DEVICE_END,    // By device, then by end.
    ORDER_END,           // All in lane 0, by end.
};

struct operation_entry {
    int64_t time_ns;
    uint32_t lane;
    uint32_t operation;
    uint32_t last_to_end; // Of this operation and those before it in the lane.
};

// Built at the first search, since many traces need none.
struct operation_index {
    const struct trace *trace;
    enum operation_order order;
    VECTOR(struct operation_entry) entries;
};

void operation_index_deinit(struct operation_index *index);

// The lane's last entry before a time, and its first from that time on. NULL if there is none.
const struct operation_entry *operation_index_before(struct operation_index *index, uint32_t lane,
                                                     int64_t time_ns);
const struct operation_entry *operation_index_from(struct operation_index *index, uint32_t lane,
                                                   int64_t time_ns);

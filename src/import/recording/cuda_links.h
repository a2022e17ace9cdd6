// cuda_links.h: the joins that only CUDA needs: from a graph's node to the stack that made it, and
// from a wait for an event to the call that had last recorded that event.
#pragma once
#include "base/vector.h"
#include "recording/batch.h"
#include "recording/device_records.h"

// Zeroed is empty.
struct cuda_links {
    VECTOR(struct record_graph_node) nodes;
    VECTOR(struct record_event) events;
};

void cuda_links_deinit(struct cuda_links *links);

// Passes over batches of other types.
void cuda_links_keep(struct cuda_links *links, struct batch *batch);

// Once, after the last batch and before any question.
void cuda_links_sort(struct cuda_links *links);

// A stack of the file; 0 if it is unknown.
int64_t cuda_links_node_stack(const struct cuda_links *links, int64_t scope, int64_t node);

// Turns a wait RECORDED_FOR_EVENT_NUMBER into one RECORDED_FOR_EVENT. Returns false if there was
// nothing to wait for, as far as the recording tells.
bool cuda_links_resolve_wait(const struct cuda_links *links, struct record_wait *wait);

// records.h: TensorFlow's node records, gathered before they become rows, since they refer to each
// other by name and by id in any order.
#pragma once
#include "import/importer.h"
#include "import/tensorflow_names.h"

struct tf_node {
    int64_t start_ns, end_ns; // For a launch, those of the call.
    uint64_t correlation, parent;
    string_id name, label;
    uint32_t place;
    uint32_t thread_id; // 0 if it was not recorded.
    uint32_t thread;    // A row, once host nodes are placed.
    int64_t peak_bytes; // In the allocator that it used most.
};

struct tf_tensor {
    int64_t bytes;
    uint32_t node, slot;
    string_id allocator;
};

struct tf_records {
    struct trace *trace;
    bool keep_details;
    VECTOR(struct tensorflow_place) places;
    VECTOR(struct tf_node) nodes;
    VECTOR(struct tf_tensor) tensors;
    struct map thread_names; // A thread's id to a string.
};

// Part of a name or a label.
struct tf_text {
    const char *at;
    size_t length;
};

static inline const struct tensorflow_place *tf_place_of(const struct tf_records *records,
                                                         const struct tf_node *node)
{
    return &records->places.items[node->place];
}

static inline string_id tf_intern(const struct tf_records *records, struct tf_text text)
{
    return string_pool_intern(records->trace->strings, text.at, text.length);
}

// A host node's label is "name = Op(input, input)".
struct tf_call {
    struct tf_text op;
    const char *inputs; // For `tf_next_input`.
};
struct tf_call tf_parse_call(const char *label);
bool tf_next_input(const char **inputs, struct tf_text *input);

// What a device record or a launch says of itself. Any part may be empty.
struct tf_work {
    struct tf_text node, op, kernel, target;
};
struct tf_work tf_parse_work(const char *name, const char *label);

// The passes, in order.
void tf_add_host_spans(struct tf_records *records);
void tf_add_launches(struct tf_records *records);
void tf_add_operations(struct tf_records *records);
void tf_add_dataflow(struct tf_records *records);

// Arrows from the node that made each tensor to those that used it, and from the tensors' lives an
// estimate of each allocator's memory.
#include "import/step_stats/records.h"

struct tensor_key {
    string_id node;
    uint32_t slot;
};

struct change {
    int64_t time_ns, bytes;
    string_id allocator;
};

struct dataflow {
    struct tf_records *records;
    struct map tensors;    // struct tensor_key to the row of the last one that was made.
    int64_t *last_uses_ns; // By tensor.
};

// An input is "node" or "node:SLOT". One that came from another device has a suffix "/_12".
static const uint32_t *find_tensor(const struct dataflow *flow, struct tf_text input)
{
    const struct string_pool *strings = flow->records->trace->strings;
    const char *colon = memchr(input.at, ':', input.length);
    size_t length = colon ? (size_t)(colon - input.at) : input.length;
    struct tensor_key key = {string_pool_find(strings, input.at, length),
                             colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0};
    const uint32_t *row = map_find(&flow->tensors, &key);
    const char *slash = memrchr(input.at, '/', length);
    if (row || !slash || slash[1] != '_')
        return row;
    key.node = string_pool_find(strings, input.at, (size_t)(slash - input.at));
    return map_find(&flow->tensors, &key);
}

static void add_uses(struct dataflow *flow, const struct tf_node *consumer)
{
    struct tf_records *records = flow->records;
    const char *inputs = tf_parse_call(trace_text(records->trace, consumer->label)).inputs;
    for (struct tf_text input; tf_next_input(&inputs, &input);) {
        const uint32_t *row = find_tensor(flow, input);
        if (!row)
            continue;
        const struct tf_node *producer = &records->nodes.items[records->tensors.items[*row].node];
        if (consumer->end_ns > flow->last_uses_ns[*row])
            flow->last_uses_ns[*row] = consumer->end_ns;
        if (producer->thread != consumer->thread && producer->end_ns <= consumer->start_ns)
            VECTOR_PUSH(&records->trace->flows,
                        (struct flow){{producer->end_ns, producer->thread},
                                      {consumer->start_ns, consumer->thread},
                                      tf_intern(records, input),
                                      trace_intern(records->trace, "DataFlow")});
    }
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->allocator != b->allocator ? COMPARE(a->allocator, b->allocator)
                                        : COMPARE(a->time_ns, b->time_ns);
}

static void add_memory(const struct dataflow *flow)
{
    const struct tf_records *records = flow->records;
    struct trace *trace = records->trace;
    AUTO_VECTOR VECTOR(struct change) changes = {0};
    for (size_t row = 0; row < records->tensors.count; row++) {
        const struct tf_tensor *tensor = &records->tensors.items[row];
        const struct tf_node *node = &records->nodes.items[tensor->node];
        if (tensor->bytes <= 0 || !tensor->allocator || node->end_ns < node->start_ns)
            continue;
        VECTOR_PUSH(&changes, (struct change){node->start_ns, tensor->bytes, tensor->allocator});
        VECTOR_PUSH(&changes,
                    (struct change){flow->last_uses_ns[row], -tensor->bytes, tensor->allocator});
    }
    VECTOR_SORT(&changes, compare_changes);
    double bytes = 0; // Each allocator's changes add up to nothing.
    VECTOR_EACH (change, &changes) {
        bytes += (double)change->bytes;
        if (change < VECTOR_LAST(&changes) && !compare_changes(change, change + 1))
            continue;
        struct counter counter = {
            trace_add_process(trace, NO_NUMBER, trace_intern(trace, "Allocators")),
            change->allocator, trace_intern(trace, "bytes"), trace_intern(trace, "Memory")};
        VECTOR_PUSH(
            &trace->counter_values,
            (struct counter_value){change->time_ns, bytes, trace_add_counter(trace, counter)});
    }
}

void tf_add_dataflow(struct tf_records *records)
{
    AUTO_FREE int64_t *last_uses_ns = memory_new(records->tensors.count, sizeof *last_uses_ns);
    struct dataflow flow = {records, MAP_OF(struct tensor_key, uint32_t), last_uses_ns};
    for (uint32_t row = 0; row < records->tensors.count; row++) {
        const struct tf_tensor *tensor = &records->tensors.items[row];
        const struct tf_node *node = &records->nodes.items[tensor->node];
        last_uses_ns[row] = node->end_ns;
        if (node->thread != NO_ROW)
            *(uint32_t *)map_ensure(&flow.tensors, &(struct tensor_key){node->name, tensor->slot}) =
                row;
    }
    VECTOR_EACH (node, &records->nodes)
        if (tf_place_of(records, node)->role == TENSORFLOW_HOST)
            add_uses(&flow, node);
    add_memory(&flow);
    map_deinit(&flow.tensors);
}

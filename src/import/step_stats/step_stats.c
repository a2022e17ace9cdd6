// TensorFlow's binary StepStats, alone or inside a RunMetadata, with DeepRec's additions.
#include "base/clock.h"
#include "codec/protobuf.h"
#include "import/step_stats/records.h"

#include <step_stats.pb-c.h>

// Field 1 holds a RunMetadata's StepStats, a StepStats' devices, and a device's name.
enum { FIRST_FIELD = 1, NODE_FIELD = 2, THREAD_NAME_FIELD = 3 };
enum { STEP_STATS_DEPTH = 2, RUN_METADATA_DEPTH = 3 };

static bool is_device_name(struct cursor bytes)
{
    for (size_t i = 0; i < bytes.left; i++)
        if (bytes.at[i] < ' ' || bytes.at[i] > '~')
            return false;
    return bytes.left && (bytes.at[0] == '/' || memchr(bytes.at, ':', bytes.left));
}

// Neither message has a signature, but how deep the first device's name lies tells them apart.
static int find_name_depth(const uint8_t *head, size_t size)
{
    struct cursor cursor = cursor_over(head, size);
    for (int depth = 1; depth <= RUN_METADATA_DEPTH; depth++) {
        struct protobuf_field field;
        if (!protobuf_parse_field(&cursor, &field) || field.number != FIRST_FIELD ||
            !field.has_bytes)
            break;
        struct cursor rest = cursor;
        if (depth >= STEP_STATS_DEPTH && is_device_name(cursor_split(&rest, field.value)))
            return depth;
    }
    return 0;
}

static bool recognizes(const uint8_t *head, size_t size)
{
    return find_name_depth(head, size) != 0;
}

static void tf_records_deinit(struct tf_records *records)
{
    VECTOR_FREE(&records->places);
    VECTOR_FREE(&records->nodes);
    VECTOR_FREE(&records->tensors);
    map_deinit(&records->thread_names);
}

static bool read_times(const Tensorflow__NodeExecStats *stats, enum tensorflow_role role,
                       struct tf_node *node)
{
    bool is_launch = role == TENSORFLOW_LAUNCHES;
    int64_t start_us = is_launch ? stats->op_start_rel_micros : stats->all_start_micros;
    int64_t length_us = is_launch ? stats->op_end_rel_micros : stats->all_end_rel_micros;
    int64_t length_ns = stats->all_end_rel_nanos;
    node->start_ns = stats->all_start_nanos;
    if ((is_launch || !node->start_ns) &&
        (__builtin_mul_overflow(start_us, MICROSECOND_NS, &node->start_ns) ||
         __builtin_mul_overflow(length_us, MICROSECOND_NS, &length_ns)))
        return false;
    return !__builtin_add_overflow(node->start_ns, length_ns, &node->end_ns);
}

static void read_outputs(struct tf_records *records, const Tensorflow__NodeExecStats *stats)
{
    const struct trace *trace = records->trace;
    for (size_t i = 0; i < stats->n_output; i++) {
        const Tensorflow__NodeOutput *output = stats->output[i];
        const Tensorflow__AllocationDescription *allocation =
            output->tensor_description ? output->tensor_description->allocation_description : NULL;
        VECTOR_PUSH(
            &records->tensors,
            (struct tf_tensor){
                .node = (uint32_t)records->nodes.count,
                .slot = (uint32_t)output->slot,
                .bytes = allocation ? allocation->requested_bytes : 0,
                .allocator = allocation ? trace_intern(trace, allocation->allocator_name) : 0,
            });
    }
}

static bool read_node(struct tf_records *records, struct cursor bytes)
{
    AUTO_MESSAGE Tensorflow__NodeExecStats *stats =
        protobuf_unpack(&tensorflow__node_exec_stats__descriptor, bytes);
    struct tf_node node = {.place = (uint32_t)records->places.count - 1, .thread = NO_ROW};
    if (!stats || !read_times(stats, tf_place_of(records, &node)->role, &node))
        return false;
    node.name = trace_intern(records->trace, stats->node_name);
    node.label = trace_intern(records->trace, stats->timeline_label);
    node.thread_id = stats->thread_id;
    node.correlation = stats->correlation_id;
    node.parent = stats->parent_id;
    for (size_t i = 0; i < stats->n_memory; i++)
        if (stats->memory[i]->peak_bytes > node.peak_bytes)
            node.peak_bytes = stats->memory[i]->peak_bytes;
    if (records->keep_details)
        read_outputs(records, stats);
    VECTOR_PUSH(&records->nodes, node);
    return true;
}

static bool read_thread_name(struct tf_records *records, struct cursor bytes)
{
    AUTO_MESSAGE Tensorflow__ThreadName *entry =
        protobuf_unpack(&tensorflow__thread_name__descriptor, bytes);
    if (entry)
        *(string_id *)map_ensure(&records->thread_names, &entry->key) =
            trace_intern(records->trace, entry->value);
    return entry != NULL;
}

static bool read_device_name(struct tf_records *records, struct cursor bytes)
{
    const char *text = bytes.left ? (const char *)bytes.at : "";
    string_id name = string_pool_intern(records->trace->strings, text, strnlen(text, bytes.left));
    *VECTOR_LAST(&records->places) = tensorflow_parse_place(records->trace, name);
    return !bytes.failed;
}

// Where the file was cut, each of the messages around that place is broken. Only the outermost
// reports it.
static void note_break(struct tf_records *records, const struct protobuf_reader *reader)
{
    size_t size;
    input_peek(reader->input, 1, &size);
    if (!reader->is_broken || (!size && reader->end_offset != UINT64_MAX))
        return;
    trace_note_damage(records->trace, "messages that are cut or broken were read only in part", 1,
                      (int64_t)reader->next_offset);
    trace_set_boolean_fact(records->trace, "complete", false);
}

static void read_device(struct tf_records *records, struct protobuf_reader reader)
{
    static bool (*const readers[])(struct tf_records *,
                                   struct cursor) = {[FIRST_FIELD] = read_device_name,
                                                     [NODE_FIELD] = read_node,
                                                     [THREAD_NAME_FIELD] = read_thread_name};
    VECTOR_PUSH(&records->places, (struct tensorflow_place){0});
    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number >= COUNT_OF(readers) ||
            readers[field.number](records, protobuf_bytes(&reader, &field)))
            continue;
        trace_note_damage(records->trace,
                          "node records that are broken, or over 8 MiB, were skipped", 1,
                          (int64_t)input_offset(reader.input));
        trace_count_fact(records->trace, "skipped_events", 1);
    }
    note_break(records, &reader);
}

static void read_message(struct tf_records *records, struct protobuf_reader reader, int depth)
{
    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number != FIRST_FIELD || !field.has_bytes)
            continue;
        if (depth == STEP_STATS_DEPTH)
            read_device(records, protobuf_reader_of_field(&reader));
        else
            read_message(records, protobuf_reader_of_field(&reader), depth - 1);
    }
    note_break(records, &reader);
}

static struct error *read_step_stats(struct input *input, const struct import_options *options,
                                     struct trace *trace)
{
    SCOPED(tf_records) records = {trace, options->keep_details,
                                  .thread_names = MAP_OF(uint32_t, string_id)};
    size_t size;
    const uint8_t *head = input_peek(input, IMPORT_HEAD_BYTES, &size);
    int depth = find_name_depth(head, size);
    if (depth)
        read_message(&records, protobuf_reader_of_input(input), depth);
    if (!records.nodes.count)
        return error_new(
            "the StepStats hold no nodes; run the session with trace_level=FULL_TRACE");
    trace->abilities = TRACE_HAS_TIMELINE | TRACE_HAS_DURATIONS;
    tf_add_host_spans(&records);
    tf_add_launches(&records);
    tf_add_operations(&records);
    if (records.keep_details)
        tf_add_dataflow(&records);
    return NULL;
}

const struct importer step_stats_importer = {
    .name = "stepstats",
    .description = "TensorFlow's binary StepStats and RunMetadata",
    .recognizes = recognizes,
    .read = read_step_stats,
};

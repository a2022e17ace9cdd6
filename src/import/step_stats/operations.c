// Turns the records of GPU streams into operations, each once however often it is listed.
#include "import/step_stats/records.h"

struct identity {
    int64_t gpu, start_ns, end_ns, name;
};

// "num_bytes: 112", or "MEMCPYHtoD 112 bytes".
static int64_t read_bytes(const char *label)
{
    int64_t bytes = tensorflow_number_after(label, "num_bytes:", NULL);
    const char *start = strstr(label, " bytes");
    if (bytes != NO_NUMBER || !start)
        return bytes;
    while (start > label && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return tensorflow_number_after(start, "", NULL);
}

static void add_operation(struct tf_records *records, const struct tf_node *node)
{
    struct trace *trace = records->trace;
    const char *label = trace_text(trace, node->label);
    struct tf_work work = tf_parse_work(trace_text(trace, node->name), label);
    struct tf_text name = work.kernel.length ? work.kernel : work.op.length ? work.op : work.node;
    const struct argument arguments[] = {
        {trace_intern(trace, "name"), VALUE_TEXT, .text = tf_intern(records, work.node)},
        {trace_intern(trace, "op"), VALUE_TEXT, .text = tf_intern(records, work.op)},
    };
    struct operation operation = {
        .start_ns = node->start_ns,
        .end_ns = node->end_ns,
        .correlation = node->correlation,
        .stream = tensorflow_add_stream(trace, tf_place_of(records, node)),
        .name = tf_intern(records, name),
        .shape = tensorflow_read_shape(trace, label),
        .arguments = trace_add_arguments(trace, arguments, COUNT_OF(arguments)),
    };
    tensorflow_classify(trace, trace_text(trace, tf_place_of(records, node)->name),
                        trace_text(trace, node->name), &operation);
    operation.bytes = operation.kind == OPERATION_KERNEL ? NO_NUMBER : read_bytes(label);
    if (operation.kind == OPERATION_COPY && strstr(label, "Pageable"))
        operation.flags = OPERATION_IS_PAGEABLE;
    // With no launch to give it a context, the node that it ran for is all that is known.
    if (!node->correlation && work.op.length) {
        struct frame frame = {arguments[0].text, .kind = FRAME_SPAN, .span_kind = SPAN_OPERATOR};
        operation.stack = stacks_push(trace->stacks, 0, stacks_intern_frame(trace->stacks, frame));
    }
    VECTOR_PUSH(&trace->operations, operation);
}

// The aggregates come second, and add only what no other place had.
void tf_add_operations(struct tf_records *records)
{
    SCOPED(map) first_places = MAP_OF(struct identity, string_id);
    for (enum tensorflow_role role = TENSORFLOW_STREAM; role <= TENSORFLOW_AGGREGATE; role++) {
        VECTOR_EACH (node, &records->nodes) {
            const struct tensorflow_place *place = tf_place_of(records, node);
            if (place->role != role)
                continue;
            string_id *first =
                map_ensure(&first_places, &(struct identity){place->gpu, node->start_ns,
                                                             node->end_ns, node->name});
            *first = *first ? *first : place->name;
            if (role == TENSORFLOW_STREAM || *first == place->name)
                add_operation(records, node);
        }
    }
}

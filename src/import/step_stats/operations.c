// Turns the records of GPU streams into operations, each once however often it is listed.
#include "import/step_stats/records.h"

enum { ALL_STREAMS = -1, NULL_STREAM = 0 };

struct identity {
    int64_t gpu, start_ns, end_ns, name;
};

static uint32_t label_number(const char *label, const char *key)
{
    int64_t number = tf_number_after(label, key, NULL);
    return number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static void read_dimensions(const char *label, const char *key, uint32_t sizes[3])
{
    const char *rest = label;
    for (size_t i = 0; i < 3 && rest && (!i || *rest == ','); i++) {
        sizes[i] = label_number(rest, i ? "," : key);
        if (tf_number_after(rest, i ? "," : key, &rest) == NO_NUMBER)
            return;
    }
}

// "regs:17 shm:0 grid:1,1,1 block:1024,1,1"
static shape_id read_shape(struct trace *trace, const char *label)
{
    struct kernel_shape shape = {.registers_per_thread = label_number(label, "regs:"),
                                 .shared_memory_bytes = label_number(label, "shm:"),
                                 .occupancy = -1};
    read_dimensions(label, "grid:", shape.grid);
    read_dimensions(label, "block:", shape.block);
    return shape.grid[0] ? trace_add_shape(trace, &shape) : 0;
}

// "num_bytes: 112", or "MEMCPYHtoD 112 bytes".
static int64_t read_bytes(const char *label)
{
    int64_t bytes = tf_number_after(label, "num_bytes:", NULL);
    const char *start = strstr(label, " bytes");
    if (bytes != NO_NUMBER || !start)
        return bytes;
    while (start > label && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return tf_number_after(start, "", NULL);
}

// Finds the likes of "MEMCPYHtoD" or "MemcpyDtoH", and returns the direction.
static const char *find_copy(const char *text)
{
    const char *found = strcasestr(text, "memcpy");
    if (!found)
        return NULL;
    found += strlen("memcpy");
    return *found && !strncmp(found + 1, "to", 2) && found[3] ? found : NULL;
}

static void classify(const struct tf_records *records, const struct tf_node *node,
                     struct operation *operation)
{
    const char *place = trace_text(records->trace, tf_place_of(records, node)->name);
    const char *name = trace_text(records->trace, node->name);
    const char *label = trace_text(records->trace, node->label);
    const char *direction = find_copy(name) ? find_copy(name) : find_copy(place);
    if (direction || strcasestr(place, "memcpy")) {
        operation->kind = OPERATION_COPY;
        if (direction)
            operation->name = trace_intern_format(records->trace, "Memcpy %.4s", direction);
        if (strstr(label, "Pageable"))
            operation->flags = OPERATION_IS_PAGEABLE;
    } else if (strstr(place, "Memset") || strstr(name, "MEMSET") || !strcmp(name, "Memset")) {
        operation->kind = OPERATION_SET;
    }
    operation->bytes = operation->kind == OPERATION_KERNEL ? NO_NUMBER : read_bytes(label);
}

static uint32_t add_stream(const struct tf_records *records, const struct tf_place *place)
{
    struct trace *trace = records->trace;
    uint32_t device = trace_add_device(trace, place->gpu);
    const char *model = strstr(trace_text(trace, place->name), " (");
    const char *end = model ? strstr(model, ")/") : NULL;
    if (end)
        trace->devices.items[device].name =
            tf_intern(records, (struct tf_text){model + 2, (size_t)(end - model - 2)});
    bool is_aggregate = place->kind == PLACE_AGGREGATE;
    int64_t number = place->stream == NO_NUMBER ? NULL_STREAM : place->stream;
    uint32_t stream = trace_add_stream(trace, device, is_aggregate ? ALL_STREAMS : number);
    if (is_aggregate) {
        trace->streams.items[stream].name = trace_intern(trace, "all streams");
        trace->streams.items[stream].is_out_of_order = true;
    }
    return stream;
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
        .stream = add_stream(records, tf_place_of(records, node)),
        .name = tf_intern(records, name),
        .shape = read_shape(trace, label),
        .arguments = trace_add_arguments(trace, arguments, COUNT_OF(arguments)),
    };
    classify(records, node, &operation);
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
    for (enum place_kind kind = PLACE_STREAM; kind <= PLACE_AGGREGATE; kind++) {
        VECTOR_EACH (node, &records->nodes) {
            const struct tf_place *place = tf_place_of(records, node);
            if (place->kind != kind)
                continue;
            string_id *first =
                map_ensure(&first_places, &(struct identity){place->gpu, node->start_ns,
                                                             node->end_ns, node->name});
            *first = *first ? *first : place->name;
            if (kind == PLACE_STREAM || *first == place->name)
                add_operation(records, node);
        }
    }
}

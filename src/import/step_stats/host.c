// Puts the executor's operators and DeepRec's launch calls on threads.
#include "import/step_stats/records.h"

// A node with no thread id takes the first lane that is free. Past this many it takes the one that
// frees soonest, so that the search stays short.
enum { LANE_LIMIT = 256, INPUT_LIMIT = 1024 };

struct start {
    int64_t time_ns;
    uint32_t place, node;
};

static int compare_starts(const void *left, const void *right)
{
    const struct start *a = left, *b = right;
    if (a->place != b->place)
        return COMPARE(a->place, b->place);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->node, b->node);
}

static uint32_t add_process(struct trace *trace, string_id name)
{
    uint32_t process = trace_add_process(trace, NO_NUMBER, name);
    trace->processes.items[process].name = name;
    return process;
}

// The "/job:worker/replica:0/task:1" that a place's name begins with, if any.
static string_id task_of(const struct tf_records *records, const struct tensorflow_place *place)
{
    const char *name = trace_text(records->trace, place->name), *end = name;
    if (tensorflow_number_after(name, "/task:", &end) == NO_NUMBER)
        return 0;
    return tf_intern(records, (struct tf_text){name, (size_t)(end - name)});
}

// A task's threads run the operators of all its devices. Places outside any task are the first's.
static void place_on_real_threads(struct tf_records *records)
{
    AUTO_FREE string_id *tasks = memory_new(records->places.count, sizeof *tasks);
    string_id first_task = 0;
    for (size_t place = 0; place < records->places.count; place++) {
        tasks[place] = task_of(records, &records->places.items[place]);
        first_task = first_task ? first_task : tasks[place];
    }
    first_task = first_task ? first_task : trace_intern(records->trace, "TensorFlow");
    VECTOR_EACH (node, &records->nodes) {
        if (!node->thread_id || tf_place_of(records, node)->role > TENSORFLOW_LAUNCHES)
            continue;
        string_id task = tasks[node->place] ? tasks[node->place] : first_task;
        node->thread =
            trace_add_thread(records->trace, add_process(records->trace, task), node->thread_id, 0);
        const string_id *name = map_find(&records->thread_names, &node->thread_id);
        if (name)
            records->trace->threads.items[node->thread].name = *name;
    }
}

static size_t choose_lane(const int64_t *ends_ns, size_t *count, int64_t start_ns)
{
    size_t soonest = 0;
    for (size_t lane = 0; lane < *count; lane++) {
        if (ends_ns[lane] <= start_ns)
            return lane;
        soonest = ends_ns[lane] < ends_ns[soonest] ? lane : soonest;
    }
    return *count < LANE_LIMIT ? (*count)++ : soonest;
}

static void place_on_made_up_lanes(struct tf_records *records)
{
    AUTO_VECTOR VECTOR(struct start) starts = {0};
    VECTOR_EACH (node, &records->nodes)
        if (node->thread == NO_ROW && tf_place_of(records, node)->role <= TENSORFLOW_LAUNCHES)
            VECTOR_PUSH(&starts, (struct start){node->start_ns, node->place,
                                                (uint32_t)(node - records->nodes.items)});
    VECTOR_SORT(&starts, compare_starts);
    struct trace *trace = records->trace;
    int64_t ends_ns[LANE_LIMIT];
    size_t count = 0;
    VECTOR_EACH (start, &starts) {
        struct tf_node *node = &records->nodes.items[start->node];
        count = start > starts.items && start[-1].place == start->place ? count : 0;
        size_t lane = choose_lane(ends_ns, &count, node->start_ns);
        ends_ns[lane] = node->end_ns;
        string_id name = trace_intern_format(trace, "lane %zu", lane);
        node->thread = trace_add_thread(trace, add_process(trace, tf_place_of(records, node)->name),
                                        NO_NUMBER, name);
        trace->threads.items[node->thread].name = name;
    }
}

static arguments_id describe(struct tf_records *records, const struct tf_node *node,
                             const char *inputs)
{
    struct trace *trace = records->trace;
    AUTO_VECTOR VECTOR(struct argument) list = {0};
    VECTOR_PUSH(&list,
                (struct argument){trace_intern(trace, "name"), VALUE_TEXT, .text = node->name});
    VECTOR_PUSH(&list, (struct argument){trace_intern(trace, "placement"), VALUE_TEXT,
                                         .text = tf_place_of(records, node)->name});
    if (node->peak_bytes)
        VECTOR_PUSH(&list, (struct argument){trace_intern(trace, "peak bytes"), VALUE_INTEGER,
                                             .integer = node->peak_bytes});
    struct tf_text input;
    for (int i = 0; records->keep_details && i < INPUT_LIMIT && tf_next_input(&inputs, &input); i++)
        VECTOR_PUSH(&list, (struct argument){trace_intern_format(trace, "input%d", i), VALUE_TEXT,
                                             .text = tf_intern(records, input)});
    return trace_add_arguments(trace, list.items, list.count);
}

// As in TensorFlow's own timelines, a span is named after its node's type.
void tf_add_host_spans(struct tf_records *records)
{
    place_on_real_threads(records);
    place_on_made_up_lanes(records);
    VECTOR_EACH (node, &records->nodes) {
        if (tf_place_of(records, node)->role != TENSORFLOW_HOST)
            continue;
        struct tf_call call = tf_parse_call(trace_text(records->trace, node->label));
        VECTOR_PUSH(&records->trace->spans,
                    (struct span){.start_ns = node->start_ns,
                                  .end_ns = node->end_ns,
                                  .thread = node->thread,
                                  .name = call.op.length ? tf_intern(records, call.op) : node->name,
                                  .category = trace_intern(records->trace, "Op"),
                                  .arguments = describe(records, node, call.inputs),
                                  .kind = SPAN_OPERATOR});
    }
}

// v8.c: the JavaScript samples in traces from Chrome and Node.js.
//
// A `Profile` event names a thread and a start. `ProfileChunk` events with the same id, which come
// from the sampler's own thread, add nodes to its call tree and samples, each timed from the last.
#include "import/chrome/reader.h"
#include "model/row_sort.h"

#include <sys/param.h>

enum { MICROSECOND_DECIMALS = 3 };

struct profile {
    int64_t now_ns;
    uint32_t thread;
    bool has_start;
};

struct node_key {
    uint32_t profile, id;
};

struct node {
    uint32_t parent;
    frame_id frame;
    stack_id stack; // Set at the end.
    bool is_idle, is_root;
};

struct sample {
    int64_t chunk_ns, delay_ns;
    struct node_key node;
};

struct v8_profiles {
    struct map profiles; // A process and an id, to a struct profile.
    struct map nodes;    // struct node_key to struct node.
    VECTOR(struct sample) samples;
};

void v8_free(struct v8_profiles *v8)
{
    if (!v8)
        return;
    map_deinit(&v8->profiles);
    map_deinit(&v8->nodes);
    VECTOR_FREE(&v8->samples);
    free(v8);
}

static struct json_scan scan_list(struct json_value list)
{
    static const char empty[2 + JSON_PADDING] = "[]";
    return json_scan_inside(list.type == JSON_ARRAY ? list : (struct json_value){empty, 2});
}

static void add_node(struct chrome_reader *reader, uint32_t profile, struct json_value object)
{
    struct json_value call = json_find_member(object, "callFrame");
    struct json_value name = json_find_member(call, "functionName");
    int64_t line = chrome_integer(json_find_member(call, "lineNumber"), -1);
    struct frame frame = {
        .function =
            name.length ? chrome_intern(reader, name) : trace_intern(reader->trace, "(anonymous)"),
        .file = chrome_intern(reader, json_find_member(call, "url")),
        .line = (uint64_t)line < UINT32_MAX ? (uint32_t)line + 1 : 0,
    };
    struct node_key key = {profile, (uint32_t)chrome_integer(json_find_member(object, "id"), 0)};
    *(struct node *)map_ensure(&reader->v8->nodes, &key) = (struct node){
        .parent = (uint32_t)chrome_integer(json_find_member(object, "parent"), 0),
        .frame = stacks_intern_frame(reader->trace->stacks, frame),
        .is_idle = json_equals(name, "(idle)"),
        .is_root = json_equals(name, "(root)"),
    };
}

static void add_chunk(struct chrome_reader *reader, const struct event *event, uint32_t profile)
{
    struct json_value data = chrome_value(event, ARGUMENT_DATA);
    struct json_value tree = json_find_member(data, "cpuProfile");
    struct json_scan nodes = scan_list(json_find_member(tree, "nodes"));
    struct json_scan samples = scan_list(json_find_member(tree, "samples"));
    struct json_scan delays = scan_list(json_find_member(data, "timeDeltas"));
    for (struct json_value node = {0}; json_each_item(&nodes, &node);)
        add_node(reader, profile, node);
    for (struct json_value node = {0}, delay = {0}; json_each_item(&samples, &node);) {
        struct sample sample = {event->start_ns, 0, {profile, (uint32_t)chrome_integer(node, 0)}};
        if (json_each_item(&delays, &delay) &&
            json_to_fixed(delay, MICROSECOND_DECIMALS, &sample.delay_ns))
            VECTOR_PUSH(&reader->v8->samples, sample);
        else
            chrome_note_damage(reader, DAMAGE_NO_TIME, 1, reader->offset + event->parsed->offset);
    }
}

bool v8_add_event(struct chrome_reader *reader, const struct event *event)
{
    bool is_start = json_equals(event->parsed->name, "Profile");
    if (!is_start && !json_equals(event->parsed->name, "ProfileChunk"))
        return false;
    if (!reader->v8) {
        reader->v8 = memory_new(1, sizeof *reader->v8);
        *reader->v8 = (struct v8_profiles){MAP_OF(uint32_t[2], struct profile),
                                           MAP_OF(struct node_key, struct node)};
    }
    uint32_t key[] = {chrome_lane(reader, event->lane)->process_lane,
                      chrome_intern(reader, chrome_value(event, KEY_ID))};
    uint32_t profile = map_intern(&reader->v8->profiles, key);
    if (is_start)
        *(struct profile *)map_value(&reader->v8->profiles, profile) =
            (struct profile){event->start_ns, chrome_lane_thread(reader, event->lane), true};
    else
        add_chunk(reader, event, profile);
    return true;
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct node_key *)left)->id, ((const struct node_key *)right)->id);
}

// A parent has a lower id than its children.
static void stack_nodes(struct map *nodes, struct stacks *stacks)
{
    AUTO_VECTOR VECTOR(struct node_key) keys = {0};
    for (size_t i = 0; i < nodes->count; i++)
        VECTOR_PUSH(&keys, *(const struct node_key *)map_key(nodes, i));
    VECTOR_SORT(&keys, compare_ids);
    VECTOR_EACH (key, &keys) {
        struct node *node = map_find(nodes, key);
        const struct node *parent = map_find(nodes, &(struct node_key){key->profile, node->parent});
        if (!node->is_root)
            node->stack = stacks_push(stacks, parent ? parent->stack : 0, node->frame);
    }
}

// Each lasts until its thread's next.
typedef VECTOR(struct activity) moment_list;

// As `samples`: the thread's first span starts here, or its last one ends.
enum { SPAN_BOUND = -1 };

static void list_samples(struct chrome_reader *reader, moment_list *moments)
{
    struct v8_profiles *v8 = reader->v8;
    row_sort(&v8->samples, &(struct row_order){sizeof(struct sample), 1});
    VECTOR_EACH (sample, &v8->samples) {
        struct profile *profile = map_value(&v8->profiles, sample->node.profile);
        const struct node *node = map_find(&v8->nodes, &sample->node);
        if (!profile->has_start ||
            __builtin_add_overflow(profile->now_ns, sample->delay_ns, &profile->now_ns)) {
            reader->unread_events++;
            continue;
        }
        VECTOR_PUSH(moments, (struct activity){
                                 profile->now_ns, .samples = 1, .thread = profile->thread,
                                 .stack = node ? node->stack : 0,
                                 .state = node && node->is_idle ? STATE_BLOCKED : STATE_UNKNOWN});
    }
}

// Outside its profiles a thread has no JavaScript stack, but its spans still say what it did.
static void list_unsampled(struct chrome_reader *reader, moment_list *moments)
{
    const struct trace *trace = reader->trace;
    SCOPED(map) lives = MAP_OF(uint32_t, struct interval);
    for (size_t i = 0; i < reader->v8->profiles.count; i++) {
        const struct profile *profile = map_value(&reader->v8->profiles, i);
        if (!profile->has_start)
            continue;
        VECTOR_PUSH(moments, (struct activity){profile->now_ns, .thread = profile->thread});
        *(struct interval *)map_ensure(&lives, &profile->thread) =
            (struct interval){INT64_MAX, INT64_MIN};
    }
    VECTOR_EACH (span, &trace->spans) {
        struct interval *life = map_find(&lives, &span->thread);
        if (life && !(span->flags & SPAN_IS_ASYNC))
            *life = (struct interval){MIN(life->start_ns, span->start_ns),
                                      MAX(life->end_ns, span->end_ns)};
    }
    for (size_t i = 0; i < lives.count; i++) {
        const struct interval *life = map_value(&lives, i);
        uint32_t thread = *(const uint32_t *)map_key(&lives, i);
        if (life->start_ns > life->end_ns)
            continue;
        VECTOR_PUSH(moments,
                    (struct activity){life->start_ns, .samples = SPAN_BOUND, .thread = thread});
        VECTOR_PUSH(moments,
                    (struct activity){life->end_ns, .samples = SPAN_BOUND, .thread = thread});
    }
}

static uint32_t thread_of(const void *moment, const void *context)
{
    (void)context;
    return ((const struct activity *)moment)->thread;
}

void v8_finish(struct chrome_reader *reader)
{
    if (!reader->v8)
        return;
    struct trace *trace = reader->trace;
    AUTO_VECTOR moment_list moments = {0};
    stack_nodes(&reader->v8->nodes, trace->stacks);
    list_samples(reader, &moments);
    list_unsampled(reader, &moments);
    row_sort(&moments,
             &(struct row_order){sizeof(struct activity), trace->threads.count, thread_of});
    struct activity doing = {.thread = NO_ROW};
    bool is_among_spans = false;
    VECTOR_EACH (moment, &moments) {
        doing.end_ns = moment->start_ns;
        if (moment->thread != doing.thread) {
            doing = (struct activity){.thread = moment->thread};
        } else if (doing.start_ns < doing.end_ns && (doing.stack || is_among_spans)) {
            VECTOR_PUSH(&trace->activities, doing);
            doing.samples = 0;
        }
        if (moment->samples == SPAN_BOUND)
            is_among_spans = !is_among_spans;
        else
            doing = *moment;
        doing.start_ns = moment->start_ns;
    }
}

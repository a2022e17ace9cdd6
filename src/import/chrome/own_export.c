// own_export.c: the dialect of lanewise's Chrome export, which has what Kineto's has not.
//
// Sampled threads are drawn as a flame chart and a lane of states. Each such slice waits among the
// trace's activities until the file ends, and then they are cut into real ones. And a file may hold
// several ranks, whose processes and devices then say which is theirs, and the hits of static
// probes.
#include "base/text.h"
#include "import/chrome/reader.h"
#include "model/span_frame.h"

#include <sys/param.h>

// `samples` keeps the file's order, in which the outer of two equal frames comes first.
static void add_piece(struct chrome_reader *reader, const struct event *event,
                      struct activity piece)
{
    piece.start_ns = event->start_ns;
    piece.end_ns = event->end_ns;
    piece.samples = (int64_t)reader->trace->activities.count;
    piece.thread = chrome_lane_thread(reader, event->lane);
    if (piece.start_ns < piece.end_ns)
        VECTOR_PUSH(&reader->trace->activities, piece);
}

static void add_frame(struct chrome_reader *reader, const struct event *event)
{
    struct stacks *stacks = reader->trace->stacks;
    struct json_value kind = chrome_value(event, ARGUMENT_FRAME);
    int64_t line = chrome_integer(chrome_value(event, ARGUMENT_LINE), 0);
    struct frame frame = {
        .function = event->name,
        .module = chrome_intern(reader, chrome_value(event, ARGUMENT_MODULE)),
        .file = chrome_intern(reader, chrome_value(event, ARGUMENT_FILE)),
        .line = (uint64_t)line <= UINT32_MAX ? (uint32_t)line : 0,
        .kind = json_equals(kind, "python") ? FRAME_PYTHON : FRAME_NATIVE,
        .is_inlined = json_equals(kind, "inlined"),
    };
    stack_id alone = stacks_push(stacks, 0, stacks_intern_frame(stacks, frame));
    add_piece(reader, event, (struct activity){.stack = alone});
}

// "running", "blocked in futex", or "unknown".
static void add_state(struct chrome_reader *reader, const struct event *event)
{
    const char *name = trace_text(reader->trace, event->name), *in = strstr(name, " in ");
    struct activity piece = {.syscall = in ? trace_intern(reader->trace, in + strlen(" in ")) : 0};
    for (piece.state = STATE_UNKNOWN; piece.state <= STATE_BLOCKED; piece.state++) {
        if (text_starts_with(name, piece.state ? thread_state_name(piece.state) : "unknown")) {
            add_piece(reader, event, piece);
            return;
        }
    }
    chrome_add_span(reader, event);
}

const struct category own_export_categories[] = {
    {"sampled_frame", add_frame},
    {"thread_state", add_state},
    {"probe", chrome_add_span, SPAN_PROBE},
    {0},
};

// The export adds two arguments: the probe's own name, if it has an alias, and the stack.
void own_export_add_probe_hit(struct chrome_reader *reader, const struct event *event)
{
    struct mark hit = {event->start_ns, chrome_lane_thread(reader, event->lane), event->name,
                       .kind = MARK_PROBE};
    reader->arguments.count = 0;
    for (uint32_t i = 0; i < event->parsed->member_count; i++) {
        const struct chrome_member *member = &event->members[i];
        struct argument argument;
        if (member->key < ARGUMENT_OTHER)
            continue;
        if (json_equals(member->name, "probe") && json_is_string(member->value))
            hit.category = chrome_intern(reader, member->value);
        else if (json_equals(member->name, "stack") && json_is_string(member->value))
            hit.stack = chrome_call_stack(reader, member->value, '\n', SPAN_OTHER);
        else if (chrome_convert(reader, member->name, member->value, &argument))
            VECTOR_PUSH(&reader->arguments, argument);
    }
    hit.arguments =
        trace_add_arguments(reader->trace, reader->arguments.items, reader->arguments.count);
    VECTOR_PUSH(&reader->trace->marks, hit);
}

// A context that a graph gave, as DeepRec's are, cannot be made again from the spans around it.
void own_export_take_context(struct chrome_reader *reader, const struct event *event,
                             struct span *call)
{
    stack_id stack = chrome_call_stack(reader, chrome_value(event, ARGUMENT_CALLING_CONTEXT), '\n',
                                       SPAN_OPERATOR);
    if (!stack)
        return;
    call->stack = span_push(reader->trace, stacks_node(reader->trace->stacks, stack).parent, call);
    call->flags |= SPAN_HAS_OWN_STACK | SPAN_HAS_CONTEXT;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct activity *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a->samples, b->samples);
}

// One thread's pieces, up to `now_ns`.
struct cutter {
    struct trace *trace;
    int64_t now_ns;
    uint32_t thread;
    struct activity state;
    VECTOR(struct activity) frames; // Those that are open, each with its whole stack.
};

static void cut_until(struct cutter *cutter, int64_t until_ns)
{
    for (;;) {
        while (cutter->frames.count && VECTOR_LAST(&cutter->frames)->end_ns <= cutter->now_ns)
            cutter->frames.count--;
        bool has_state = cutter->state.end_ns > cutter->now_ns;
        if (cutter->now_ns >= until_ns || (!has_state && !cutter->frames.count))
            break;
        struct activity cut = {cutter->now_ns, until_ns, .thread = cutter->thread};
        if (has_state) {
            cut.end_ns = MIN(cut.end_ns, cutter->state.end_ns);
            cut.state = cutter->state.state;
            cut.syscall = cutter->state.syscall;
        }
        if (cutter->frames.count) {
            cut.end_ns = MIN(cut.end_ns, VECTOR_LAST(&cutter->frames)->end_ns);
            cut.stack = VECTOR_LAST(&cutter->frames)->stack;
        }
        VECTOR_PUSH(&cutter->trace->activities, cut);
        cutter->now_ns = cut.end_ns;
    }
    cutter->now_ns = until_ns;
}

static void cut_activities(struct trace *trace)
{
    AUTO_VECTOR VECTOR(struct activity) pieces = {0};
    struct cutter cutter = {trace, .state.end_ns = INT64_MIN};
    VECTOR_EACH (piece, &trace->activities)
        VECTOR_PUSH(&pieces, *piece);
    trace->activities.count = 0;
    VECTOR_SORT(&pieces, compare_pieces);
    VECTOR_EACH (piece, &pieces) {
        if (piece->thread != cutter.thread) {
            cut_until(&cutter, INT64_MAX);
            cutter.state.end_ns = INT64_MIN;
            cutter.thread = piece->thread;
        }
        cut_until(&cutter, piece->start_ns);
        if (!piece->stack) {
            cutter.state = *piece;
            continue;
        }
        stack_id outer = cutter.frames.count ? VECTOR_LAST(&cutter.frames)->stack : 0;
        piece->stack = stacks_join(trace->stacks, outer, piece->stack);
        VECTOR_PUSH(&cutter.frames, *piece);
    }
    cut_until(&cutter, INT64_MAX);
    VECTOR_FREE(&cutter.frames);
}

static void add_losses(struct trace *trace, struct json_value overview, const char *name)
{
    int64_t count = chrome_integer(json_find_member(overview, name), 0);
    if (count > 0 && count <= UINT32_MAX)
        trace_count_fact(trace, name, count);
}

void own_export_add_overview(struct chrome_reader *reader, struct json_value overview)
{
    struct trace *trace = reader->trace;
    trace->start_ns = chrome_integer(json_find_member(overview, "start_ns"), 0);
    trace->end_ns = chrome_integer(json_find_member(overview, "end_ns"), 0);
    add_losses(trace, overview, "lost_events");
    add_losses(trace, overview, "skipped_events");
    if (json_find_member(overview, "complete").type == JSON_FALSE)
        trace_set_boolean_fact(trace, "complete", false);
}

void own_export_add_rank(struct chrome_reader *reader, const struct event *event)
{
    int64_t rank = chrome_integer(chrome_value(event, ARGUMENT_RANK), NO_RANK);
    int64_t device = chrome_integer(chrome_value(event, ARGUMENT_DEVICE), NO_NUMBER);
    int64_t key[2] = {device != NO_NUMBER, chrome_lane_key(reader, event->lane)->pid};
    if (device != NO_NUMBER)
        key[1] = chrome_integer(chrome_value(event, ARGUMENT_TARGET_DEVICE), device);
    if (rank >= 0 && rank <= INT32_MAX)
        *(struct ranked_place *)map_ensure(&reader->ranked_places, key) =
            (struct ranked_place){device, (int32_t)rank};
}

static void restore_ranks(struct chrome_reader *reader)
{
    struct trace *trace = reader->trace;
    const struct ranked_place *place;
    VECTOR_EACH (device, &trace->devices) {
        if (!(place = map_find(&reader->ranked_places, (int64_t[2]){true, device->number})))
            continue;
        device->number = place->device;
        device->rank = place->rank;
    }
    VECTOR_EACH (process, &trace->processes) {
        if (!(place = map_find(&reader->ranked_places, (int64_t[2]){false, process->pid})))
            continue;
        const char *name = trace_text(trace, process->name), *colon = strstr(name, ": ");
        process->rank = place->rank;
        if (text_starts_with(name, "rank "))
            process->name = colon ? trace_intern(trace, colon + strlen(": ")) : 0;
    }
}

void own_export_finish(struct chrome_reader *reader)
{
    if (reader->trace->activities.count)
        reader->trace->abilities &= ~(unsigned)TRACE_IS_KINETO;
    cut_activities(reader->trace);
    restore_ranks(reader);
}

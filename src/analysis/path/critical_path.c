// The path is found backwards. A cursor starts at whatever ends last, and at each operation or
// handoff moves to what was the last to be ready. Time never runs forwards, and no operation or
// handoff is left twice, so the segments tile and the walk is linear even on contradictory files.
#include "analysis/path/critical_path.h"

#include "analysis/host/thread_roles.h"
#include "analysis/path/handoffs.h"
#include "analysis/path/launcher_path.h"
#include "analysis/path/unseen_path.h"
#include "base/bisect.h"
#include "base/clock.h"
#include "model/operation_index.h"

#include <sys/param.h>

// A shorter gap before an operation is the device's own overhead, and needs no other cause.
#define ORDINARY_GAP_NS (20 * MICROSECOND_NS)

// Where to go back to once the path has followed another thread through a wait.
struct resumption {
    int64_t time_ns;
    int64_t sure_ns; // Before this, the other thread is followed only until it waits for a third.
    uint32_t thread;
};

struct walk {
    const struct trace *trace;
    struct handoffs handoffs; // Each thread's range shrinks as the cursor passes its handoffs.
    struct operation_index by_end;
    uint32_t *previous; // By operation: the last to end of those before it on its stream.
    bool *was_left;     // By operation.
    VECTOR(struct resumption) resumptions;
    segment_list *path;

    int32_t rank;
    uint32_t first_thread; // The rank's driver that starts first, or NO_ROW.
    int64_t time_ns;
    bool is_on_device;
    uint32_t row; // The cursor's operation or thread. NO_ROW ends the walk.
};

// What an operation waited for last.
struct predecessor {
    int64_t ready_ns;
    uint32_t operation; // NO_ROW for its launch, or for nothing.
    enum latency_cause cause;
};

// How a rank's path begins and ends.
struct rank_ends {
    uint32_t first_thread, last_thread, last_operation; // Each is one more than a row.
};

static void walk_init(struct walk *walk, const struct trace *trace, segment_list *path)
{
    const struct operation *operations = trace->operations.items;
    *walk = (struct walk){
        .trace = trace,
        .by_end = {trace, ORDER_DEVICE_END},
        .previous = memory_new(trace->operations.count, sizeof *walk->previous),
        .was_left = memory_new(trace->operations.count, sizeof *walk->was_left),
        .path = path,
    };
    handoffs_init(&walk->handoffs, trace);
    AUTO_FREE uint32_t *lasts = memory_new(trace->streams.count, sizeof *lasts);
    for (uint32_t row = 0; row < trace->operations.count; row++) {
        uint32_t stream = operations[row].stream, last = lasts[stream] - 1;
        walk->previous[row] = trace->streams.items[stream].is_out_of_order ? NO_ROW : last;
        if (last == NO_ROW || operations[row].end_ns >= operations[last].end_ns)
            lasts[stream] = row + 1;
    }
}

static void walk_deinit(struct walk *walk)
{
    handoffs_deinit(&walk->handoffs);
    operation_index_deinit(&walk->by_end);
    free(walk->previous);
    free(walk->was_left);
    VECTOR_FREE(&walk->resumptions);
}

// Moves the cursor back to a time, charging what it passes to its thread or operation.
static void go_back(struct walk *walk, int64_t time_ns, enum segment_kind kind,
                    enum latency_cause cause)
{
    if (time_ns >= walk->time_ns)
        return;
    stack_id stack = kind == SEGMENT_HOST ? 0 : walk->trace->operations.items[walk->row].stack;
    VECTOR_PUSH(walk->path, (struct segment){time_ns, walk->time_ns, walk->row, stack, walk->rank,
                                             (uint8_t)kind, (uint8_t)cause});
    walk->time_ns = time_ns;
}

static void move_to(struct walk *walk, bool is_on_device, uint32_t row)
{
    walk->is_on_device = is_on_device;
    walk->row = row;
}

static const struct span *launch_of(const struct trace *trace, const struct operation *operation)
{
    bool is_usable = operation->launch != NO_ROW && !trace->has_disjoint_clocks;
    return is_usable ? &trace->spans.items[operation->launch] : NULL;
}

static void consider(const struct walk *walk, struct predecessor *best, uint32_t operation,
                     enum latency_cause cause)
{
    if (operation == NO_ROW || operation == walk->row || walk->was_left[operation])
        return;
    const struct operation *operations = walk->trace->operations.items;
    if (operations[operation].end_ns > best->ready_ns &&
        operations[operation].start_ns <= operations[walk->row].start_ns)
        *best = (struct predecessor){operations[operation].end_ns, operation, cause};
}

static void consider_dependencies(const struct walk *walk, struct predecessor *best)
{
    const struct dependency *dependencies = walk->trace->dependencies.items;
    size_t count = walk->trace->dependencies.count;
    size_t first = BISECT(i, count, dependencies[i].operation < walk->row);
    for (size_t i = first; i < count && dependencies[i].operation == walk->row; i++)
        consider(walk, best, dependencies[i].awaited, LATENCY_EVENT);
}

// Files give no edges inside graphs, and older ones none between streams. An operation that sat
// ready for long, and then started just as one that was launched no later ended, waited for it.
static void consider_unstated(struct walk *walk, struct predecessor *best)
{
    const struct trace *trace = walk->trace;
    const struct operation *operation = &trace->operations.items[walk->row];
    if (best->ready_ns > operation->start_ns - ORDINARY_GAP_NS)
        return;
    const struct operation_entry *entry = operation_index_before(
        &walk->by_end, trace_operation_device(trace, operation), operation->start_ns + 1);
    if (!entry)
        return;
    const struct operation *other = &trace->operations.items[entry->operation];
    const struct span *launch = launch_of(trace, operation),
                      *other_launch = launch_of(trace, other);
    if (launch && launch == other_launch)
        consider(walk, best, entry->operation, LATENCY_STREAM);
    else if (operation->start_ns - other->end_ns <= ORDINARY_GAP_NS &&
             (!launch || !other_launch || other_launch->start_ns <= launch->start_ns))
        consider(walk, best, entry->operation, LATENCY_INFERRED);
}

static struct predecessor find_predecessor(struct walk *walk)
{
    const struct operation *operation = &walk->trace->operations.items[walk->row];
    const struct span *launch = launch_of(walk->trace, operation);
    struct predecessor best = {INT64_MIN, NO_ROW, LATENCY_LAUNCH};
    // A call that is still going when its operation starts may be waiting for the device itself.
    if (launch)
        best.ready_ns = launch->end_ns < operation->start_ns ? launch->end_ns : launch->start_ns;
    if (best.ready_ns > operation->start_ns)
        best.ready_ns = operation->start_ns - ORDINARY_GAP_NS;
    consider(walk, &best, walk->previous[walk->row], LATENCY_STREAM);
    consider_dependencies(walk, &best);
    consider_unstated(walk, &best);
    if (!launch && best.ready_ns < operation->start_ns - ORDINARY_GAP_NS)
        best.cause = LATENCY_UNKNOWN;
    return best;
}

static void step_on_device(struct walk *walk)
{
    const struct operation *operation = &walk->trace->operations.items[walk->row];
    go_back(walk, operation->start_ns, SEGMENT_DEVICE, 0);
    struct predecessor before = {.operation = NO_ROW};
    if (!walk->was_left[walk->row])
        before = find_predecessor(walk);
    walk->was_left[walk->row] = true;
    const struct span *launch = launch_of(walk->trace, operation);
    if (before.operation != NO_ROW) {
        go_back(walk, before.ready_ns, SEGMENT_LATENCY, before.cause);
        move_to(walk, true, before.operation);
        return;
    }
    if (launch)
        go_back(walk, launch->start_ns, SEGMENT_LATENCY,
                operation->flags & OPERATION_AWAITS_EVENT ? LATENCY_EVENT : LATENCY_LAUNCH);
    move_to(walk, false, launch ? launch->thread : walk->first_thread);
    while (walk->resumptions.count && VECTOR_LAST(&walk->resumptions)->time_ns >= walk->time_ns)
        walk->resumptions.count--;
}

// The thread's last handoff whose wait began before the cursor, or NULL.
static const struct handoff *next_handoff(struct walk *walk)
{
    struct row_range *range = &walk->handoffs.roles[walk->row].handoffs;
    for (; range->count; range->count--) {
        const struct handoff *handoff = &walk->handoffs.list.items[range->first + range->count - 1];
        if (handoff->since_ns < walk->time_ns)
            return handoff;
    }
    return NULL;
}

// A lock may change hands many times between two samples, so the holder that was seen is not
// followed: what it was seen doing stands for all of them.
static void pass_lock_wait(struct walk *walk, const struct handoff *handoff, int64_t since_ns)
{
    if (since_ns >= walk->time_ns)
        return;
    VECTOR_PUSH(walk->path, (struct segment){since_ns, walk->time_ns, handoff->awaited,
                                             handoff->holder_stack, walk->rank, SEGMENT_HOST});
    walk->time_ns = since_ns;
}

static void take_handoff(struct walk *walk, const struct handoff *handoff, int64_t floor_ns)
{
    // A wait that was still going on at the cursor had no hand-over yet to reach back from.
    int64_t reach_ns = handoff->time_ns <= walk->time_ns ? handoff->reach_ns : 0;
    go_back(walk, handoff->time_ns, SEGMENT_HOST, 0);
    walk->handoffs.roles[walk->row].handoffs.count--;
    int64_t since_ns = MAX(handoff->since_ns - handoff->lead_ns, floor_ns);
    if (handoff->holder_stack) {
        pass_lock_wait(walk, handoff, since_ns);
        return;
    }
    int64_t earliest_ns = MIN(since_ns, MAX(handoff->since_ns - reach_ns, floor_ns));
    if (!handoff->is_operation)
        VECTOR_PUSH(&walk->resumptions, (struct resumption){earliest_ns, since_ns, walk->row});
    move_to(walk, handoff->is_operation, handoff->awaited);
}

static void meet_unexplained_wait(struct walk *walk, const struct handoff *wait)
{
    struct resumption *next = walk->resumptions.count ? VECTOR_LAST(&walk->resumptions) : NULL;
    walk->handoffs.roles[walk->row].handoffs.count--;
    if (next && wait->since_ns < next->sure_ns)
        next->time_ns = MAX(next->time_ns, MIN(next->sure_ns, MIN(wait->time_ns, walk->time_ns)));
}

static void step_on_host(struct walk *walk)
{
    int64_t floor_ns = walk->handoffs.roles[walk->row].life.start_ns;
    if (walk->resumptions.count && VECTOR_LAST(&walk->resumptions)->time_ns > floor_ns)
        floor_ns = VECTOR_LAST(&walk->resumptions)->time_ns;
    const struct handoff *handoff = next_handoff(walk);
    if (handoff && MIN(handoff->time_ns, walk->time_ns) > floor_ns) {
        if (handoff->awaited == NO_ROW)
            meet_unexplained_wait(walk, handoff);
        else
            take_handoff(walk, handoff, floor_ns);
        return;
    }
    go_back(walk, floor_ns, SEGMENT_HOST, 0);
    if (walk->resumptions.count)
        move_to(walk, false, walk->resumptions.items[--walk->resumptions.count].thread);
    else
        move_to(walk, false, walk->row == walk->first_thread ? NO_ROW : walk->first_thread);
}

static void run(struct walk *walk)
{
    walk->resumptions.count = 0;
    while (walk->row != NO_ROW) {
        if (walk->is_on_device)
            step_on_device(walk);
        else
            step_on_host(walk);
    }
}

static void reverse_from(segment_list *path, size_t first)
{
    for (size_t end = path->count; first + 1 < end; first++, end--) {
        struct segment swapped = path->items[first];
        path->items[first] = path->items[end - 1];
        path->items[end - 1] = swapped;
    }
}

// Threads that die with their process end a moment apart, and then the one that leads is wanted.
static int64_t ranking_end_ns(const struct walk *walk, uint32_t thread)
{
    struct interval life = walk->handoffs.roles[thread].life;
    bool is_helper =
        walk->trace->threads.items[thread].activities.count && !thread_is_main(walk->trace, thread);
    return life.end_ns - (is_helper ? (life.end_ns - life.start_ns) / 10 : 0);
}

static bool ends_later(const struct walk *walk, uint32_t thread, uint32_t other)
{
    int64_t end_ns = ranking_end_ns(walk, thread), other_end_ns = ranking_end_ns(walk, other);
    const struct thread *threads = walk->trace->threads.items;
    if (end_ns != other_end_ns)
        return end_ns > other_end_ns;
    if (threads[thread].spans.count != threads[other].spans.count)
        return threads[thread].spans.count > threads[other].spans.count;
    return threads[thread].tid < threads[other].tid;
}

static bool starts_earlier(const struct walk *walk, uint32_t thread, uint32_t other)
{
    const struct path_role *roles = walk->handoffs.roles;
    const struct thread *threads = walk->trace->threads.items;
    return roles[thread].life.start_ns != roles[other].life.start_ns
               ? roles[thread].life.start_ns < roles[other].life.start_ns
               : threads[thread].tid < threads[other].tid;
}

// Of operations that end together, the one launched last counts as later.
static bool ends_no_earlier(const struct operation *operation, const struct operation *other)
{
    return operation->end_ns != other->end_ns ? operation->end_ns > other->end_ns
                                              : operation->correlation >= other->correlation;
}

// Fills a map from rank to `struct rank_ends`.
static void find_ends(const struct walk *walk, struct map *ranks)
{
    const struct trace *trace = walk->trace;
    const struct path_role *roles = walk->handoffs.roles;
    for (uint32_t row = 0; row < trace->threads.count && !trace->has_disjoint_clocks; row++) {
        if (!roles[row].is_driver || roles[row].life.start_ns > roles[row].life.end_ns)
            continue;
        struct rank_ends *ends = map_ensure(ranks, &trace_thread_process(trace, row)->rank);
        if (!ends->first_thread || starts_earlier(walk, row, ends->first_thread - 1))
            ends->first_thread = row + 1;
        if (!ends->last_thread || ends_later(walk, row, ends->last_thread - 1))
            ends->last_thread = row + 1;
    }
    const struct operation *operations = trace->operations.items;
    VECTOR_EACH (device, &trace->devices) {
        struct rank_ends *ends = map_ensure(ranks, &device->rank);
        for (uint32_t i = 0, row = device->operations.first; i < device->operations.count;
             i++, row++)
            if (!ends->last_operation ||
                ends_no_earlier(&operations[row], &operations[ends->last_operation - 1]))
                ends->last_operation = row + 1;
    }
}

static void start_at_end(struct walk *walk, const struct rank_ends *ends)
{
    uint32_t thread = ends->last_thread - 1, operation = ends->last_operation - 1;
    walk->first_thread = ends->first_thread - 1;
    walk->time_ns = thread == NO_ROW ? INT64_MIN : walk->handoffs.roles[thread].life.end_ns;
    move_to(walk, false, thread);
    if (operation != NO_ROW && walk->trace->operations.items[operation].end_ns >= walk->time_ns) {
        walk->time_ns = walk->trace->operations.items[operation].end_ns;
        move_to(walk, true, operation);
    }
}

// Appends the parts of segments in time order that lie in the selected time.
static void append_selected(const struct trace *trace, const segment_list *whole,
                            segment_list *path)
{
    const interval_list *selected = &trace->selected;
    size_t next = 0;
    VECTOR_EACH (segment, whole) {
        while (next < selected->count && selected->items[next].end_ns <= segment->start_ns)
            next++;
        for (size_t i = next; i < selected->count && selected->items[i].start_ns < segment->end_ns;
             i++) {
            struct segment part = *segment;
            if (part.start_ns < selected->items[i].start_ns)
                part.start_ns = selected->items[i].start_ns;
            if (part.end_ns > selected->items[i].end_ns)
                part.end_ns = selected->items[i].end_ns;
            VECTOR_PUSH(path, part);
        }
    }
}

static void find_paths(const struct trace *trace, segment_list *path)
{
    AUTO_VECTOR segment_list whole = {0};
    SCOPED(walk) walk = {0};
    SCOPED(map) ranks = MAP_OF(int32_t, struct rank_ends);
    walk_init(&walk, trace, trace->selected.count ? &whole : path);
    find_ends(&walk, &ranks);
    size_t known_count = path->count;
    for (size_t i = 0; i < ranks.count; i++) {
        size_t first = walk.path->count;
        walk.rank = *(const int32_t *)map_key(&ranks, i);
        start_at_end(&walk, map_value(&ranks, i));
        run(&walk);
        reverse_from(walk.path, first);
        append_selected(trace, &whole, path);
        whole.count = 0;
    }
    if (ranks.count > 1)
        launcher_path_trim(path, known_count);
    unseen_path_mark(trace, path, known_count);
}

void critical_path_find(const struct trace *trace, segment_list *path)
{
    VECTOR_EACH (segment, &trace->selected_lanes.path)
        VECTOR_PUSH(path, *segment);
    if (!trace->selected_lanes.path.count)
        find_paths(trace, path);
}

const char *segment_kind_name(enum segment_kind kind)
{
    return (const char *[]){"host", "device", "latency", "unseen"}[kind];
}

string_id segment_name(const struct trace *trace, const struct segment *segment)
{
    static const char *const causes[] = {
        [LATENCY_LAUNCH] = "launch latency",
        [LATENCY_STREAM] = "gap between queued operations",
        [LATENCY_EVENT] = "event dependency",
        [LATENCY_INFERRED] = "inferred dependency",
        [LATENCY_UNKNOWN] = "gap with no recorded launch",
    };
    if (segment->kind == SEGMENT_HOST)
        return trace->threads.items[segment->row].name;
    if (segment->kind == SEGMENT_DEVICE)
        return trace->operations.items[segment->row].name;
    if (segment->kind == SEGMENT_UNSEEN)
        return trace_intern(trace, "device work may be missing");
    return trace_intern(trace, causes[segment->cause]);
}

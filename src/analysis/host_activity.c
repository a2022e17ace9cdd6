#include "analysis/host_activity.h"

#include "model/context.h"

#include <sys/param.h>

struct thread_timeline {
    activity_vector made; // Empty where the trace's own rows serve.
    struct activity_list activities;
    bool is_ready;
};

// Puts the open ranges around sampled stacks, and remembers each result.
struct range_joiner {
    struct stacks *stacks;
    struct map joined; // A context and a stack, to the stack that they make.
    frame_list frames;
};

static void range_joiner_deinit(struct range_joiner *joiner)
{
    map_deinit(&joiner->joined);
    VECTOR_FREE(&joiner->frames);
}

// Runtime calls are left out, since the sampled stack has them already.
static stack_id join_ranges(struct range_joiner *joiner, stack_id context, stack_id stack)
{
    if (!context)
        return stack;
    const stack_id key[] = {context, stack}, *known = map_find(&joiner->joined, key);
    if (known)
        return *known;
    stack_id ranges = 0;
    stacks_list(joiner->stacks, context, &joiner->frames);
    VECTOR_EACH (frame, &joiner->frames)
        if (stacks_frame(joiner->stacks, *frame).span_kind != SPAN_CALL)
            ranges = stacks_push(joiner->stacks, ranges, *frame);
    return *(stack_id *)map_ensure(&joiner->joined, key) =
               stacks_join(joiner->stacks, ranges, stack);
}

static bool has_ranges(const struct trace *trace, struct row_range spans)
{
    for (uint32_t i = 0; i < spans.count; i++)
        if (trace->spans.items[spans.first + i].kind != SPAN_CALL)
            return true;
    return false;
}

static void split_at_ranges(const struct trace *trace, uint32_t thread,
                            struct activity_list sampled, activity_vector *out)
{
    SCOPED(range_joiner) joiner = {trace->stacks, MAP_OF(stack_id[2], stack_id)};
    struct context_sweep *sweep = context_sweep_new(trace, thread);
    for (size_t i = 0; i < sampled.count; i++) {
        const struct activity *whole = &sampled.items[i];
        int64_t at_ns = whole->start_ns, until_ns;
        do {
            stack_id context = context_sweep_at(sweep, at_ns, &until_ns);
            struct activity part = activity_part(whole, at_ns, MIN(until_ns, whole->end_ns));
            part.stack = join_ranges(&joiner, context, whole->stack);
            if (at_ns > whole->start_ns && VECTOR_LAST(out)->stack == part.stack) {
                VECTOR_LAST(out)->end_ns = part.end_ns;
                VECTOR_LAST(out)->samples += part.samples;
            } else {
                VECTOR_PUSH(out, part);
            }
            at_ns = part.end_ns;
        } while (at_ns < whole->end_ns);
    }
    context_sweep_free(sweep);
}

// From the first span's start to the last one's end, with an empty stack between spans.
static void follow_spans(const struct trace *trace, uint32_t thread, activity_vector *out)
{
    struct window_list windows = selected_on_thread(trace, thread);
    struct context_sweep *sweep = context_sweep_new(trace, thread);
    int64_t at_ns = trace->spans.items[trace->threads.items[thread].spans.first].start_ns;
    for (bool has_begun = false;;) {
        struct activity activity = {.start_ns = at_ns, .thread = thread};
        activity.stack = context_sweep_at(sweep, at_ns, &activity.end_ns);
        if (activity.end_ns == INT64_MAX)
            break;
        has_begun |= activity.stack != 0;
        if (has_begun)
            windows_cut_activity(windows, &activity, out);
        at_ns = activity.end_ns;
    }
    context_sweep_free(sweep);
}

static void timeline_build(struct thread_timeline *timeline, const struct trace *trace,
                           uint32_t thread)
{
    const struct thread *rows = &trace->threads.items[thread];
    timeline->is_ready = true;
    if (rows->activities.count) {
        timeline->activities = (struct activity_list){
            trace->activities.items + rows->activities.first, rows->activities.count};
        if (!has_ranges(trace, rows->spans))
            return;
        split_at_ranges(trace, thread, timeline->activities, &timeline->made);
    } else if (rows->spans.count) {
        follow_spans(trace, thread, &timeline->made);
    }
    timeline->activities = (struct activity_list){timeline->made.items, timeline->made.count};
}

struct activity_list host_activity_of(struct host_activity *host, uint32_t thread)
{
    if (!host->timelines)
        host->timelines = memory_new(host->trace->threads.count, sizeof *host->timelines);
    if (!host->timelines[thread].is_ready)
        timeline_build(&host->timelines[thread], host->trace, thread);
    return host->timelines[thread].activities;
}

// The number of activities that have ended by `time_ns`.
static size_t count_ended(struct activity_list activities, int64_t time_ns)
{
    size_t ended = 0;
    for (size_t left = activities.count; left;) {
        size_t half = left / 2;
        bool has_ended = activities.items[ended + half].end_ns <= time_ns;
        ended += has_ended ? half + 1 : 0;
        left = has_ended ? left - half - 1 : half;
    }
    return ended;
}

struct activity_list host_activity_during(struct host_activity *host, uint32_t thread,
                                          int64_t start_ns, int64_t end_ns)
{
    struct activity_list all = host_activity_of(host, thread);
    size_t first = count_ended(all, start_ns), end = count_ended(all, end_ns);
    end += end < all.count && all.items[end].start_ns < end_ns;
    if (end <= first || end_ns <= start_ns)
        return (struct activity_list){0};
    return (struct activity_list){all.items + first, end - first};
}

void host_activity_forget(struct host_activity *host, uint32_t thread)
{
    if (!host->timelines)
        return;
    VECTOR_FREE(&host->timelines[thread].made);
    host->timelines[thread] = (struct thread_timeline){0};
}

void host_activity_deinit(struct host_activity *host)
{
    for (uint32_t thread = 0; host->timelines && thread < host->trace->threads.count; thread++)
        host_activity_forget(host, thread);
    memory_release(&host->timelines);
}

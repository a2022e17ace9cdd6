#include "analysis/summary/latency.h"

#include "analysis/summary/site_words.h"
#include "base/bisect.h"

#include <sys/param.h>

enum { NAME_WIDTH = 36, TIME_BITS = 63 };

struct delay {
    enum delay_kind kind;
    int64_t in_call_ns, afterwards_ns; // 0 if a selection left its operation out.
};

static const char *const delay_names[DELAY_KIND_COUNT] = {
    [DELAY_USUAL] = "launch latency",
    [DELAY_UNEXPLAINED] = "launch latency (outliers)",
    [DELAY_LOADING] = "launch latency (outliers: loading code)",
    [DELAY_PROFILER] = "launch latency (outliers: the profiler's overhead)",
    [DELAY_FIRST_LAUNCH] = "launch latency (outliers: first launches)",
    [DELAY_PAGEABLE] = "launch latency (outliers: pageable copies)",
};

// INT64_MAX if no delay is one.
static int64_t find_outlier_length(const struct summary *summary)
{
    size_t counts[TIME_BITS] = {0}, count = 0, bit = 0; // By the highest bit of the length.
    int64_t longest_ns = 0;
    VECTOR_EACH (gap, &summary->gaps) {
        struct idle_part rest = idle_gap_after_launch(gap);
        int64_t length_ns = rest.end_ns - rest.start_ns;
        if (rest.cause != IDLE_LAUNCH || length_ns <= 0)
            continue;
        counts[TIME_BITS - __builtin_clzll((uint64_t)length_ns)]++;
        count++;
        longest_ns = MAX(longest_ns, length_ns);
    }
    for (size_t passed = counts[0]; 2 * passed < count;)
        passed += counts[++bit];
    int64_t median_ns = INT64_C(1) << bit;
    if (longest_ns < SHORTEST_OUTLIER_NS || longest_ns / OUTLIER_FACTOR < median_ns)
        return INT64_MAX;
    return MAX(SHORTEST_OUTLIER_NS, OUTLIER_FACTOR * median_ns);
}

static int compare_stated(const void *left, const void *right)
{
    return COMPARE(((const struct stated_delay *)left)->time.start_ns,
                   ((const struct stated_delay *)right)->time.start_ns);
}

// A profiler's own notes are on a lane that it made up, so they may be of any thread.
static void list_stated_delays(struct latency *latency, const struct trace *trace)
{
    VECTOR_EACH (span, &trace->spans) {
        if (span->kind != SPAN_WINDOW && span->kind != SPAN_CALL && span->kind != SPAN_OTHER)
            continue;
        struct meaning meaning = span_meaning(trace, span);
        if (meaning.loads_device_code || meaning.is_tracing_overhead)
            VECTOR_PUSH(&latency->stated,
                        (struct stated_delay){.time = {span->start_ns, span->end_ns},
                                              .thread = span->thread,
                                              .kind = meaning.loads_device_code ? DELAY_LOADING
                                                                                : DELAY_PROFILER,
                                              .is_of_any_thread = span->kind == SPAN_WINDOW});
    }
    VECTOR_SORT(&latency->stated, compare_stated);
    int64_t reach_ns = INT64_MIN;
    VECTOR_EACH (stated, &latency->stated)
        stated->reach_ns = reach_ns = MAX(reach_ns, stated->time.end_ns);
}

// In a selection, the first launch there need not be the first of the trace.
static void list_first_launches(struct latency *latency, const struct trace *trace)
{
    for (size_t row = trace->part ? 0 : trace->operations.count; row--;) {
        const struct operation *kernel = &trace->operations.items[row];
        uint32_t key[2] = {trace_operation_device(trace, kernel), kernel->name};
        if (kernel->kind == OPERATION_KERNEL)
            *(uint32_t *)map_ensure(&latency->first_launches, key) = (uint32_t)row;
    }
}

void latency_init(struct latency *latency, const struct summary *summary)
{
    *latency = (struct latency){.outlier_ns = find_outlier_length(summary),
                                .first_launches = MAP_OF(uint32_t[2], uint32_t)};
    for (size_t kind = 0; kind < DELAY_KIND_COUNT; kind++)
        latency->kinds[kind].name = trace_intern(summary->trace, delay_names[kind]);
    if (latency->outlier_ns == INT64_MAX)
        return;
    list_stated_delays(latency, summary->trace);
    list_first_launches(latency, summary->trace);
}

void latency_deinit(struct latency *latency)
{
    VECTOR_FREE(&latency->stated);
    map_deinit(&latency->first_launches);
}

// The kind of the stated delays that cover half of the time; else DELAY_UNEXPLAINED.
static enum delay_kind find_stated_kind(const struct latency *latency, const struct trace *trace,
                                        uint32_t thread, struct interval time)
{
    const struct stated_delay *all = latency->stated.items;
    int64_t covered_ns[DELAY_KIND_COUNT] = {0}, at_ns = time.start_ns;
    for (size_t i = BISECT(k, latency->stated.count, all[k].reach_ns <= time.start_ns);
         i < latency->stated.count && all[i].time.start_ns < time.end_ns; i++) {
        int64_t end_ns = MIN(all[i].time.end_ns, time.end_ns);
        bool is_own = all[i].is_of_any_thread ? trace_thread_process(trace, all[i].thread)->rank ==
                                                    trace_thread_process(trace, thread)->rank
                                              : all[i].thread == thread;
        if (!is_own || end_ns <= at_ns)
            continue;
        covered_ns[all[i].kind] += end_ns - MAX(at_ns, all[i].time.start_ns);
        at_ns = end_ns;
        if (covered_ns[all[i].kind] >= (time.end_ns - time.start_ns) / 2)
            return all[i].kind;
    }
    return DELAY_UNEXPLAINED;
}

static enum delay_kind judge_outlier(const struct latency *latency, const struct trace *trace,
                                     const struct idle_gap *gap, struct interval time,
                                     int64_t return_ns)
{
    const struct operation *operation = &trace->operations.items[gap->operation];
    enum delay_kind kind = find_stated_kind(latency, trace, gap->thread, time);
    if (kind != DELAY_UNEXPLAINED || return_ns - time.start_ns < time.end_ns - return_ns)
        return kind;
    if (operation->flags & OPERATION_IS_PAGEABLE)
        return DELAY_PAGEABLE;
    const uint32_t *first =
        map_find(&latency->first_launches, (uint32_t[2]){gap->device, operation->name});
    return first && *first == gap->operation && !(operation->flags & OPERATION_IS_FROM_GRAPH)
               ? DELAY_FIRST_LAUNCH
               : DELAY_UNEXPLAINED;
}

static struct delay judge_delay(const struct latency *latency, const struct trace *trace,
                                const struct idle_gap *gap, struct interval time)
{
    bool is_outlier = time.end_ns - time.start_ns >= latency->outlier_ns;
    if (gap->operation == NO_ROW)
        return (struct delay){.kind = is_outlier ? DELAY_UNEXPLAINED : DELAY_USUAL};
    const struct span *call = &trace->spans.items[trace->operations.items[gap->operation].launch];
    int64_t return_ns = MAX(time.start_ns, MIN(call->end_ns, time.end_ns));
    return (struct delay){.kind = is_outlier ? judge_outlier(latency, trace, gap, time, return_ns)
                                             : DELAY_USUAL,
                          .in_call_ns = return_ns - time.start_ns,
                          .afterwards_ns = time.end_ns - return_ns};
}

string_id latency_add(struct latency *latency, const struct trace *trace,
                      const struct idle_gap *gap, struct interval time)
{
    struct delay delay = judge_delay(latency, trace, gap, time);
    struct delay_total *total = &latency->kinds[delay.kind];
    total_add(&total->in_calls_ns, delay.in_call_ns);
    total_add(&total->afterwards_ns, delay.afterwards_ns);
    if (delay.afterwards_ns >= LONG_QUEUE_WAIT_NS && delay.kind <= DELAY_UNEXPLAINED)
        total_add(&latency->queued_ns, delay.afterwards_ns);
    return total->name;
}

// By site, and by the name of the call or else of the operation.
static void tally_sites(const struct latency *latency, struct summary *summary,
                        enum delay_kind kind, bool is_in_calls, struct map *tally)
{
    const struct trace *trace = summary->trace;
    VECTOR_EACH (gap, &summary->gaps) {
        struct idle_part rest = idle_gap_after_launch(gap);
        struct interval time = {rest.start_ns, rest.end_ns};
        if (rest.cause != IDLE_LAUNCH || gap->operation == NO_ROW)
            continue;
        struct delay delay = judge_delay(latency, trace, gap, time);
        int64_t time_ns = is_in_calls ? delay.in_call_ns : delay.afterwards_ns;
        if (delay.kind != kind || !time_ns)
            continue;
        const struct operation *operation = &trace->operations.items[gap->operation];
        struct tally_key key = {.stack = summary_launch_site(summary, operation->stack),
                                .subject = is_in_calls ? trace->spans.items[operation->launch].name
                                                       : operation->name};
        site_tally_add(tally, key, time, time_ns);
    }
}

struct evidence latency_measure_cause(const struct latency *latency, struct summary *summary,
                                      string_id name, int64_t latency_ns)
{
    for (enum delay_kind kind = 0; kind < DELAY_KIND_COUNT; kind++) {
        const struct delay_total *total = &latency->kinds[kind];
        if (total->name != name)
            continue;
        bool is_in_calls = total->in_calls_ns > total->afterwards_ns;
        SCOPED(map) tally = SITE_TALLY;
        tally_sites(latency, summary, kind, is_in_calls, &tally);
        struct site top = summary_top_site(summary, &tally);
        return (struct evidence){
            .share = share_of(top.amount.time_ns, latency_ns),
            .values = {{"is_in_call", cell_boolean(is_in_calls)},
                       {"site", site_label(summary->trace, &top, NAME_WIDTH)}}};
    }
    return (struct evidence){0};
}

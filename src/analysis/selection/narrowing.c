#include "analysis/selection/narrowing.h"

#include "analysis/device/idle_gaps.h"
#include "analysis/path/critical_path.h"
#include "model/finish.h"
#include "model/row_sort.h"

#include <sys/param.h>

// Removes the rows of which `condition` is false, in terms of the pointer `row`.
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name takes no parentheses.
#define KEEP_ROWS(vector, row, condition)             \
    do {                                              \
        size_t kept_count = 0;                        \
        VECTOR_EACH (row, vector)                     \
            if (condition)                            \
                (vector)->items[kept_count++] = *row; \
        (vector)->count = kept_count;                 \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

static bool is_on_thread(const struct trace *trace, uint32_t thread, int64_t start_ns,
                         int64_t end_ns)
{
    return windows_during(selected_on_thread(trace, thread), start_ns, end_ns).count;
}

static bool is_on_device(const struct trace *trace, uint32_t device, int64_t start_ns,
                         int64_t end_ns)
{
    return windows_during(selected_on_device(trace, device), start_ns, end_ns).count;
}

static void cut_gaps(struct trace *trace, uint32_t device, const bool *is_excluded)
{
    struct selected_lanes *lanes = &trace->selected_lanes;
    AUTO_VECTOR idle_gap_list whole = {0};
    uint32_t first = (uint32_t)lanes->gaps.count;
    idle_gaps_between_operations(trace, device, &whole);
    VECTOR_EACH (gap, &whole) {
        if (is_excluded[MIN(gap->thread, trace->threads.count)])
            continue;
        struct window_list windows =
            windows_during(selected_on_device(trace, device), gap->start_ns, gap->end_ns);
        for (size_t i = 0; i < windows.count; i++) {
            VECTOR_PUSH(&lanes->gaps, *gap);
            VECTOR_LAST(&lanes->gaps)->start_ns = MAX(gap->start_ns, windows.items[i].start_ns);
            VECTOR_LAST(&lanes->gaps)->end_ns = MIN(gap->end_ns, windows.items[i].end_ns);
        }
    }
    VECTOR_PUSH(&lanes->device_gaps,
                (struct row_range){first, (uint32_t)lanes->gaps.count - first});
}

static int64_t length_of(const struct trace *trace, struct window_list windows)
{
    return windows_overlap_ns(windows, trace->start_ns, trace->end_ns);
}

// The trace as it is before any row goes. It shares the rows, and must not be freed.
static struct trace without_selection(const struct trace *trace)
{
    struct trace whole = *trace;
    whole.selected = (interval_list){0};
    whole.selected_lanes = (struct selected_lanes){0};
    return whole;
}

static struct window_list selected_on_segment(const struct trace *trace,
                                              const struct segment *segment)
{
    if (segment->kind == SEGMENT_HOST)
        return selected_on_thread(trace, segment->row);
    if (segment->kind == SEGMENT_UNSEEN)
        return selected_on_device(trace, segment->row);
    return selected_on_device(
        trace, trace_operation_device(trace, &trace->operations.items[segment->row]));
}

void trace_select_path(struct trace *trace)
{
    struct trace whole = without_selection(trace);
    AUTO_VECTOR segment_list path = {0};
    critical_path_find(&whole, &path);
    VECTOR_EACH (segment, &path) {
        struct window_list windows = selected_on_segment(trace, segment);
        windows = windows_during(windows, segment->start_ns, segment->end_ns);
        for (size_t i = 0; i < windows.count; i++) {
            struct segment part = *segment;
            part.start_ns = MAX(segment->start_ns, windows.items[i].start_ns);
            part.end_ns = MIN(segment->end_ns, windows.items[i].end_ns);
            VECTOR_PUSH(&trace->selected_lanes.path, part);
        }
    }
}

// What views will need to know of the rows that are about to go.
static void remember_threads(struct trace *trace)
{
    struct selected_lanes *lanes = &trace->selected_lanes;
    struct trace whole = without_selection(trace);
    SCOPED(host_activity) host = {&whole};
    AUTO_VECTOR activity_vector parts = {0};
    AUTO_FREE struct window_list *awaited = memory_new(trace->threads.count, sizeof *awaited);
    VECTOR_EACH (gap, &lanes->gaps)
        if (gap->thread != NO_ROW)
            awaited[gap->thread] = selected_on_device(trace, gap->device);
    for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
        VECTOR_PUSH(&lanes->traced_lives, host_traced_life(&whole, thread));
        if (length_of(trace, awaited[thread]) <=
            length_of(trace, selected_on_thread(trace, thread)))
            continue;
        struct activity_list doing = host_activity_of(&host, thread);
        for (size_t i = 0; i < doing.count; i++)
            windows_cut_activity(awaited[thread], &doing.items[i], &parts);
        host_activity_forget(&host, thread);
    }
    VECTOR_EACH (part, &parts)
        VECTOR_PUSH(&lanes->launcher_activities, *part);
}

// Returns each operation's new row, or NO_ROW. The caller frees it.
static uint32_t *narrow_operations(struct trace *trace, const bool *is_excluded)
{
    uint32_t *rows = memory_new(trace->operations.count, sizeof *rows), count = 0;
    for (size_t row = 0; row < trace->operations.count; row++) {
        struct operation operation = trace->operations.items[row];
        size_t launcher = operation.launch == NO_ROW ? trace->threads.count
                                                     : trace->spans.items[operation.launch].thread;
        bool is_kept =
            !is_excluded[launcher] && is_on_device(trace, trace_operation_device(trace, &operation),
                                                   operation.start_ns, operation.end_ns);
        rows[row] = is_kept ? count : NO_ROW;
        if (is_kept)
            trace->operations.items[count++] = operation;
    }
    trace->operations.count = count;
    return rows;
}

// The same for spans. A kept operation's launch is kept, wherever it lies.
static uint32_t *narrow_spans(struct trace *trace)
{
    uint32_t *rows = memory_new(trace->spans.count, sizeof *rows), count = 0;
    VECTOR_EACH (operation, &trace->operations)
        if (operation->launch != NO_ROW)
            rows[operation->launch] = true;
    for (size_t row = 0; row < trace->spans.count; row++) {
        struct span span = trace->spans.items[row];
        bool is_kept = rows[row] || is_on_thread(trace, span.thread, span.start_ns, span.end_ns);
        rows[row] = is_kept ? count : NO_ROW;
        if (is_kept)
            trace->spans.items[count++] = span;
    }
    trace->spans.count = count;
    return rows;
}

static void narrow_linked_rows(struct trace *trace, const bool *is_excluded)
{
    AUTO_FREE uint32_t *operations = narrow_operations(trace, is_excluded);
    AUTO_FREE uint32_t *spans = narrow_spans(trace);
    VECTOR_EACH (operation, &trace->operations)
        if (operation->launch != NO_ROW)
            operation->launch = spans[operation->launch];
    VECTOR_EACH (gap, &trace->selected_lanes.gaps)
        if (gap->operation != NO_ROW)
            gap->operation = operations[gap->operation];
    VECTOR_EACH (segment, &trace->selected_lanes.path)
        if (segment->kind == SEGMENT_DEVICE || segment->kind == SEGMENT_LATENCY)
            segment->row = operations[segment->row];
    VECTOR_EACH (link, &trace->dependencies)
        *link = (struct dependency){operations[link->operation], operations[link->awaited]};
    VECTOR_EACH (link, &trace->host_waits)
        *link = (struct host_wait){spans[link->span], operations[link->awaited], link->is_inferred};
    KEEP_ROWS(&trace->dependencies, link, link->operation != NO_ROW && link->awaited != NO_ROW);
    KEEP_ROWS(&trace->host_waits, link, link->span != NO_ROW && link->awaited != NO_ROW);
}

static void cut_activities(struct trace *trace)
{
    AUTO_VECTOR activity_vector parts = {0};
    VECTOR_EACH (activity, &trace->activities)
        windows_cut_activity(selected_on_thread(trace, activity->thread), activity, &parts);
    trace->activities.count = 0;
    VECTOR_EACH (part, &parts)
        VECTOR_PUSH(&trace->activities, *part);
}

static void cut_lock_waits(struct trace *trace)
{
    AUTO_VECTOR __typeof__(trace->lock_waits) whole = trace->lock_waits;
    trace->lock_waits = (__typeof__(trace->lock_waits)){0};
    VECTOR_EACH (wait, &whole) {
        struct window_list windows =
            windows_during(selected_on_thread(trace, wait->thread), wait->start_ns, wait->end_ns);
        for (size_t i = 0; i < windows.count; i++) {
            struct lock_wait part = *wait;
            part.start_ns = MAX(wait->start_ns, windows.items[i].start_ns);
            part.end_ns = MIN(wait->end_ns, windows.items[i].end_ns);
            VECTOR_PUSH(&trace->lock_waits, part);
        }
    }
    row_sort(&trace->lock_waits, &(struct row_order){sizeof(struct lock_wait), 1});
}

static bool is_end_selected(const struct trace *trace, struct flow_end end)
{
    return end.is_stream ? is_on_device(trace, trace->streams.items[end.lane].device, end.time_ns,
                                        end.time_ns)
                         : is_on_thread(trace, end.lane, end.time_ns, end.time_ns);
}

static int compare_time_with_interval(const void *time_pointer, const void *interval_pointer)
{
    int64_t time_ns = *(const int64_t *)time_pointer;
    const struct interval *interval = interval_pointer;
    return (time_ns >= interval->end_ns) - (time_ns < interval->start_ns);
}

// A counter belongs to no thread, so it goes only with a process all of whose threads do.
static void narrow_counters(struct trace *trace, const bool *is_excluded)
{
    enum { HAS_EXCLUDED = 1, HAS_KEPT = 2 };
    AUTO_FREE uint8_t *threads = memory_new(trace->processes.count, sizeof *threads);
    for (size_t row = 0; row < trace->threads.count; row++)
        threads[trace->threads.items[row].process] |= is_excluded[row] ? HAS_EXCLUDED : HAS_KEPT;
    KEEP_ROWS(&trace->counter_values, value,
              threads[trace->counters.items[value->counter].process] != HAS_EXCLUDED &&
                  (!trace->selected.count ||
                   bsearch(&value->time_ns, trace->selected.items, trace->selected.count,
                           sizeof(struct interval), compare_time_with_interval)));
}

void trace_narrow(struct trace *trace, const bool *is_excluded)
{
    for (uint32_t device = 0; device < trace->devices.count; device++)
        cut_gaps(trace, device, is_excluded);
    remember_threads(trace);
    narrow_linked_rows(trace, is_excluded);
    cut_activities(trace);
    cut_lock_waits(trace);
    narrow_counters(trace, is_excluded);
    KEEP_ROWS(&trace->marks, mark, is_on_thread(trace, mark->thread, mark->time_ns, mark->time_ns));
    KEEP_ROWS(&trace->device_spans, span,
              is_on_device(trace, span->device, span->start_ns, span->end_ns));
    KEEP_ROWS(&trace->flows, flow,
              is_end_selected(trace, flow->from) && is_end_selected(trace, flow->to));
    trace_index_rows(trace);
}

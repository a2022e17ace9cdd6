// sorting.c: the order of each table. Ties are broken by content, so that a file's order is moot.
#include "model/finish_passes.h"
#include "model/row_sort.h"

static uint32_t thread_of_activity(const void *row, const void *trace)
{
    (void)trace;
    return ((const struct activity *)row)->thread;
}

static uint32_t thread_of_span(const void *row, const void *trace)
{
    (void)trace;
    return ((const struct span *)row)->thread;
}

static uint32_t counter_of_value(const void *row, const void *trace)
{
    (void)trace;
    return ((const struct counter_value *)row)->counter;
}

static uint32_t device_of_operation(const void *row, const void *trace)
{
    return trace_operation_device(trace, row);
}

static uint32_t device_of_span(const void *row, const void *trace)
{
    (void)trace;
    return ((const struct device_span *)row)->device;
}

static int compare_names(const struct trace *trace, string_id left, string_id right)
{
    return left == right ? 0 : strcmp(trace_text(trace, left), trace_text(trace, right));
}

static int compare_activities(const void *left, const void *right, const void *trace)
{
    (void)trace;
    return COMPARE(((const struct activity *)left)->end_ns,
                   ((const struct activity *)right)->end_ns);
}

// Of spans with the same times, which kind usually encloses which.
static int usual_depth(const struct span *span)
{
    static const int depths[] = {
        [SPAN_WINDOW] = 0, [SPAN_ANNOTATION] = 1, [SPAN_PROBE] = 2, [SPAN_PYTHON] = 3,
        [SPAN_OTHER] = 4,  [SPAN_OPERATOR] = 5,   [SPAN_CALL] = 6,
    };
    return depths[span->kind];
}

static int compare_spans(const void *left_row, const void *right_row, const void *trace)
{
    const struct span *left = left_row, *right = right_row;
    if (left->end_ns != right->end_ns)
        return COMPARE(right->end_ns, left->end_ns);
    if (left->kind != right->kind)
        return COMPARE(usual_depth(left), usual_depth(right));
    if (left->nesting != right->nesting)
        return COMPARE(left->nesting, right->nesting);
    if (left->correlation != right->correlation)
        return COMPARE(left->correlation, right->correlation);
    return compare_names(trace, left->name, right->name);
}

static int compare_operations(const void *left_row, const void *right_row, const void *context)
{
    const struct trace *trace = context;
    const struct operation *left = left_row, *right = right_row;
    if (left->end_ns != right->end_ns)
        return COMPARE(left->end_ns, right->end_ns);
    if (left->correlation != right->correlation)
        return COMPARE(left->correlation, right->correlation);
    if (left->stream != right->stream)
        return COMPARE(trace->streams.items[left->stream].number,
                       trace->streams.items[right->stream].number);
    return compare_names(trace, left->name, right->name);
}

static int compare_device_spans(const void *left_row, const void *right_row, const void *trace)
{
    const struct device_span *left = left_row, *right = right_row;
    if (left->end_ns != right->end_ns)
        return COMPARE(right->end_ns, left->end_ns);
    return compare_names(trace, left->name, right->name);
}

#define SORT(table, lanes, lane_of, break_tie) \
    row_sort(&trace->table,                    \
             &(struct row_order){sizeof *trace->table.items, lanes, lane_of, break_tie, trace})

void finish_sort_shared_lanes(struct trace *trace)
{
    SORT(marks, 1, NULL, NULL);
    SORT(lock_waits, 1, NULL, NULL);
}

void finish_sort(struct trace *trace)
{
    SORT(activities, trace->threads.count, thread_of_activity, compare_activities);
    SORT(spans, trace->threads.count, thread_of_span, compare_spans);
    SORT(counter_values, trace->counters.count, counter_of_value, NULL);
    finish_sort_shared_lanes(trace);
    SORT(operations, trace->devices.count, device_of_operation, compare_operations);
    SORT(device_spans, trace->devices.count, device_of_span, compare_device_spans);
}

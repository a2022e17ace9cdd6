// diff_summary.c: the figures of a run that `diff` compares when no view is named.
#include "analysis/diff/diff.h"
#include "analysis/named_costs.h"
#include "analysis/path/critical_path.h"

enum figure_kind { FIGURE_ELAPSED, FIGURE_HOST, FIGURE_LATENCY, FIGURE_DEVICE, FIGURE_CPU };

static const char *const kind_names[] = {"elapsed", "host", "latency", "device", "cpu"};

static const struct column columns[] = {
    {"rank", COLUMN_IS_KEY},
    {"kind", COLUMN_IS_KEY},
    {"finding", COLUMN_IS_KEY},
    {"time_ns", COLUMN_IS_TIME},
    {"samples"},
    {0},
};

// Host time counts where it is on the critical path: elsewhere it is mostly waiting.
static void add_path(struct named_costs *costs)
{
    const struct trace *trace = costs->trace;
    string_id whole = trace_intern(trace, "the whole run");
    AUTO_VECTOR segment_list path = {0};
    critical_path_find(trace, &path);
    VECTOR_EACH (segment, &path) {
        int64_t time_ns = segment->end_ns - segment->start_ns;
        named_costs_add(costs, (struct cost_key){segment->rank, FIGURE_ELAPSED, whole}, 0, time_ns);
        if (segment->kind == SEGMENT_HOST)
            named_costs_add_segment(costs, FIGURE_HOST, segment);
        else if (segment->kind == SEGMENT_LATENCY)
            named_costs_add_segment(costs, FIGURE_LATENCY, segment);
    }
}

static void add_operations(struct named_costs *costs)
{
    const struct trace *trace = costs->trace;
    VECTOR_EACH (operation, &trace->operations) {
        int32_t rank = trace->devices.items[trace_operation_device(trace, operation)].rank;
        int64_t time_ns = selected_operation_ns(trace, operation);
        if (time_ns > 0)
            named_costs_add(costs, (struct cost_key){rank, FIGURE_DEVICE, operation->name}, 0,
                            time_ns);
    }
}

// With one thread, the critical path has said it all.
static void add_samples(struct named_costs *costs)
{
    const struct trace *trace = costs->trace;
    bool has_timeline = trace->abilities & TRACE_HAS_TIMELINE;
    if (has_timeline && (trace->threads.count < 2 || trace->operations.count))
        return;
    VECTOR_EACH (activity, &trace->activities) {
        if (has_timeline && activity->state != STATE_RUNNING && activity->state != STATE_UNKNOWN)
            continue;
        struct cost_key key = {trace_thread_process(trace, activity->thread)->rank, FIGURE_CPU,
                               named_costs_site_name(costs, activity->stack)};
        named_costs_add(costs, key, 0, activity->end_ns - activity->start_ns);
    }
}

static struct error *build(const struct trace *trace, const struct view_options *options,
                           struct table *table)
{
    (void)options;
    SCOPED(named_costs) costs = {0};
    named_costs_init(&costs, trace);
    costs.wants_symbols = true; // Addresses differ between builds.
    if (trace->abilities & TRACE_HAS_TIMELINE)
        add_path(&costs);
    add_operations(&costs);
    add_samples(&costs);
    named_costs_finish(&costs);
    bool is_timed =
        (trace->abilities & TRACE_HAS_DURATIONS) && !(trace->abilities & TRACE_HAS_STEPS);
    VECTOR_EACH (cost, &costs.totals)
        TABLE_ADD(table, cell_rank(cost->key.rank), cell_word(table, kind_names[cost->key.kind]),
                  cell_text(cost->key.name), cell_duration(is_timed ? cost->time_ns : NO_NUMBER),
                  cell_count(is_timed ? NO_NUMBER : cost->time_ns));
    return NULL;
}

const struct view diff_summary_view = {.name = "summary", .columns = columns, .build = build};

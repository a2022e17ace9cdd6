#include "analysis/device/idle_gaps.h"

#include "analysis/device/unseen.h"
#include "base/bisect.h"

#include <sys/param.h>

static int64_t launch_order(const struct trace *trace, uint32_t operation)
{
    uint32_t launch = trace->operations.items[operation].launch;
    return launch == NO_ROW ? INT64_MAX : trace->spans.items[launch].start_ns;
}

// Of the operations that start together with `first`, the one that was launched first.
static uint32_t choose_ending(const struct trace *trace, uint32_t first, uint32_t end)
{
    const struct operation *operations = trace->operations.items;
    uint32_t chosen = first;
    for (uint32_t row = first + 1;
         row < end && operations[row].start_ns == operations[first].start_ns; row++)
        if (launch_order(trace, row) < launch_order(trace, chosen))
            chosen = row;
    return chosen;
}

static struct idle_gap gap_before(const struct trace *trace, uint32_t row, int64_t start_ns)
{
    const struct operation *operation = &trace->operations.items[row];
    const struct span *launch =
        operation->launch == NO_ROW ? NULL : &trace->spans.items[operation->launch];
    return (struct idle_gap){
        .start_ns = start_ns,
        .end_ns = operation->start_ns,
        .launch_ns = launch && !trace->has_disjoint_clocks ? launch->start_ns : NO_NUMBER,
        .device = trace_operation_device(trace, operation),
        .operation = row,
        .thread = launch ? launch->thread : NO_ROW,
        .stack = operation->stack,
        .awaits_event = operation->flags & OPERATION_AWAITS_EVENT,
    };
}

// Where a device's gaps have been found up to.
struct gap_search {
    idle_gap_list *gaps;
    unseen_list unseen;
    size_t next_unseen;
    int64_t until_ns; // INT64_MIN before the device's span begins.
    uint32_t device;
};

static bool has_gap_before(const struct gap_search *search, int64_t time_ns)
{
    return search->until_ns != INT64_MIN && time_ns > search->until_ns;
}

// Nothing is known of the work that ends a gap before unseen time.
static void pass_unseen_until(struct gap_search *search, int64_t time_ns)
{
    for (; search->next_unseen < search->unseen.count; search->next_unseen++) {
        const struct unseen_stretch *stretch = &search->unseen.items[search->next_unseen];
        if (stretch->start_ns >= time_ns)
            return;
        if (has_gap_before(search, stretch->start_ns))
            VECTOR_PUSH(search->gaps, (struct idle_gap){.start_ns = search->until_ns,
                                                        .end_ns = stretch->start_ns,
                                                        .launch_ns = NO_NUMBER,
                                                        .device = search->device,
                                                        .operation = NO_ROW,
                                                        .thread = NO_ROW});
        search->until_ns = MAX(search->until_ns, stretch->end_ns);
    }
}

void idle_gaps_between_operations(const struct trace *trace, uint32_t device, idle_gap_list *out)
{
    struct row_range rows = trace->devices.items[device].operations;
    struct gap_search search = {.gaps = out, .until_ns = INT64_MIN, .device = device};
    unseen_stated(trace, device, &search.unseen);
    for (uint32_t row = rows.first, end = rows.first + rows.count; row < end; row++) {
        const struct operation *operation = &trace->operations.items[row];
        pass_unseen_until(&search, operation->start_ns);
        if (has_gap_before(&search, operation->start_ns))
            VECTOR_PUSH(out, gap_before(trace, choose_ending(trace, row, end), search.until_ns));
        search.until_ns = MAX(search.until_ns, operation->end_ns);
    }
    pass_unseen_until(&search, INT64_MAX);
    VECTOR_FREE(&search.unseen);
}

void idle_gaps_find(const struct trace *trace, uint32_t device, idle_gap_list *out)
{
    const idle_gap_list *gaps = &trace->selected_lanes.gaps;
    if (!trace->selected_lanes.is_narrowed) {
        idle_gaps_between_operations(trace, device, out);
        return;
    }
    struct row_range rows = trace->selected_lanes.device_gaps.items[device];
    for (uint32_t i = 0; i < rows.count; i++)
        VECTOR_PUSH(out, gaps->items[rows.first + i]);
}

static struct activity_list launcher_activities(struct host_activity *host, uint32_t thread,
                                                struct interval time)
{
    const struct selected_lanes *lanes = &host->trace->selected_lanes;
    const struct activity *kept = lanes->launcher_activities.items;
    size_t first = BISECT(i, lanes->launcher_activities.count, kept[i].thread < thread);
    size_t end = BISECT(i, lanes->launcher_activities.count, kept[i].thread <= thread);
    if (first == end)
        return host_activity_passing(host, thread, time.start_ns, time.end_ns);
    return activities_during((struct activity_list){kept + first, end - first}, time.start_ns,
                             time.end_ns);
}

void idle_host_explain(struct host_activity *host, uint32_t thread, struct interval time,
                       idle_part_list *out)
{
    int64_t at_ns = time.start_ns, end_ns = time.end_ns;
    out->count = 0;
    if (at_ns >= end_ns)
        return;
    struct activity_list doing = launcher_activities(host, thread, time);
    for (size_t i = 0; i < doing.count; i++) {
        const struct activity *activity = &doing.items[i];
        int64_t from_ns = MAX(at_ns, activity->start_ns), to_ns = MIN(end_ns, activity->end_ns);
        if (to_ns <= from_ns)
            continue;
        if (from_ns > at_ns)
            VECTOR_PUSH(out, (struct idle_part){at_ns, from_ns, .cause = IDLE_HOST});
        VECTOR_PUSH(out, (struct idle_part){from_ns, to_ns, activity->stack, activity->syscall,
                                            IDLE_HOST, activity->state});
        at_ns = to_ns;
    }
    if (at_ns < end_ns)
        VECTOR_PUSH(out, (struct idle_part){at_ns, end_ns, .cause = IDLE_HOST});
}

struct idle_part idle_gap_after_launch(const struct idle_gap *gap)
{
    struct idle_part rest = {gap->start_ns, gap->end_ns, gap->stack, .cause = IDLE_UNKNOWN};
    if (gap->launch_ns != NO_NUMBER) {
        rest.start_ns = MIN(gap->end_ns, MAX(gap->start_ns, gap->launch_ns));
        rest.cause = gap->awaits_event ? IDLE_DEPENDENCY : IDLE_LAUNCH;
    }
    return rest;
}

void idle_gap_explain(struct host_activity *host, const struct idle_gap *gap, idle_part_list *out)
{
    struct idle_part rest = idle_gap_after_launch(gap);
    idle_host_explain(host, gap->thread, (struct interval){gap->start_ns, rest.start_ns}, out);
    if (rest.start_ns < rest.end_ns)
        VECTOR_PUSH(out, rest);
}

const char *idle_cause_name(enum idle_cause cause)
{
    return (const char *[]){"host", "launch", "dependency", "unknown"}[cause];
}

#include "analysis/device/idle_gaps.h"

#include "analysis/selection/trace_part.h"
#include "base/bisect.h"

#include <sys/param.h>

void idle_gaps_find(const struct trace *trace, uint32_t device, idle_gap_list *out)
{
    if (!trace->part) {
        idle_gaps_between_operations(trace, device, out);
        return;
    }
    const idle_gap_list *gaps = &trace->part->gaps;
    for (size_t row = BISECT(i, gaps->count, gaps->items[i].device < device);
         row < gaps->count && gaps->items[row].device == device; row++)
        VECTOR_PUSH(out, gaps->items[row]);
}

void idle_host_explain(struct host_activity *host, uint32_t thread, struct interval time,
                       idle_part_list *out)
{
    int64_t at_ns = time.start_ns, end_ns = time.end_ns;
    out->count = 0;
    if (at_ns >= end_ns)
        return;
    struct activity_list doing = host_activity_passing(host, thread, time.start_ns, time.end_ns);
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

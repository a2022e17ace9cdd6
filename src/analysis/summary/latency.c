#include "analysis/summary/latency.h"

#include "analysis/summary/site_words.h"

#include <sys/param.h>

enum { NAME_WIDTH = 36 };

void latency_deinit(struct latency *latency)
{
    map_deinit(&latency->in_calls);
    map_deinit(&latency->afterwards);
}

void latency_add(struct latency *latency, struct summary *summary, const struct idle_gap *gap,
                 struct interval time)
{
    if (gap->operation == NO_ROW)
        return;
    const struct operation *operation = &summary->trace->operations.items[gap->operation];
    const struct span *call = &summary->trace->spans.items[operation->launch];
    int64_t return_ns = MAX(time.start_ns, MIN(call->end_ns, time.end_ns));
    stack_id site = summary_launch_site(summary, operation->stack);
    site_tally_add(&latency->in_calls, (struct tally_key){site, call->name}, time,
                   return_ns - time.start_ns);
    site_tally_add(&latency->afterwards, (struct tally_key){site, operation->name}, time,
                   time.end_ns - return_ns);
    if (time.end_ns - return_ns >= LONG_QUEUE_WAIT_NS)
        total_add(&latency->queued_ns, time.end_ns - return_ns);
}

struct evidence latency_measure_cause(const struct latency *latency, struct summary *summary,
                                      int64_t latency_ns)
{
    bool is_in_calls = site_tally_ns(&latency->in_calls) > site_tally_ns(&latency->afterwards);
    struct site top =
        summary_top_site(summary, is_in_calls ? &latency->in_calls : &latency->afterwards);
    return (struct evidence){.share = share_of(top.amount.time_ns, latency_ns),
                             .values = {{"is_in_call", cell_boolean(is_in_calls)},
                                        {"site", site_label(summary->trace, &top, NAME_WIDTH)}}};
}

#include "analysis/summary/latency.h"

#include "analysis/summary/site_words.h"
#include "base/clock.h"

#include <sys/param.h>

enum { NAME_WIDTH = 36 };

static const double LEAST_SHARE = 0.2;

// A device starts queued work within some microseconds, unless something holds that back.
static const int64_t LONG_WAIT_NS = 200 * MICROSECOND_NS;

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
    if (time.end_ns - return_ns >= LONG_WAIT_NS)
        total_add(&latency->queued_ns, time.end_ns - return_ns);
}

string_id latency_break_down(const struct latency *latency, struct summary *summary,
                             int64_t latency_ns)
{
    bool is_in_calls = site_tally_ns(&latency->in_calls) > site_tally_ns(&latency->afterwards);
    struct site top =
        summary_top_site(summary, is_in_calls ? &latency->in_calls : &latency->afterwards);
    double share = share_of(top.amount.time_ns, latency_ns);
    if (share < LEAST_SHARE)
        return 0;
    return trace_intern_format(summary->trace, "of which %s %s %s", units_share(share).text,
                               is_in_calls ? "inside" : "before",
                               site_label(summary->trace, &top, NAME_WIDTH));
}

string_id latency_caveat(const struct latency *latency, const struct summary *summary)
{
    if (share_of(latency->queued_ns, summary->use.idle_ns) < LEAST_SHARE)
        return 0;
    return trace_intern_format(summary->trace,
                               "For %s of the latency, queued work was held back by something that "
                               "the trace does not show, such as an event or another process.",
                               units_duration(latency->queued_ns).text);
}

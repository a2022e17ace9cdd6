// The summary's finding on a job of several ranks.
#include "analysis/ranks/ranks.h"
#include "analysis/summary/site_words.h"
#include "analysis/summary/summary.h"

#include <sys/param.h>

// Chance alone makes some rank the latest. To stand out, it needs this many times its part of all
// the delay, or this share of it.
#define STEADY_FACTOR 2
#define STEADY_SHARE 0.6

static bool takes_turns(const struct straggler *late)
{
    return share_of(late->total.delay_ns, late->all_delay_ns) <
           MIN(STEADY_SHARE, STEADY_FACTOR / (double)late->rank_count);
}

static struct evidence measure_straggler(struct summary *summary)
{
    struct straggler late;
    if (!ranks_find_straggler(summary->trace, &late))
        return (struct evidence){0};
    struct rank_work work = late.extra_work;
    struct cell where = work.name && work.kind == RANK_WORK_HOST && work.stack
                            ? summary_stack_label(summary, work.stack)
                            : short_name_of(summary->trace, work.name);
    return (struct evidence){.time_ns = late.total.delay_ns,
                             .share = share_of(late.total.delay_ns, summary->run_ns),
                             .values = {{"takes_turns", cell_boolean(takes_turns(&late))},
                                        {"rank", cell_rank(late.total.rank)},
                                        {"ranks", cell_integer((int64_t)late.rank_count)},
                                        {"others", cell_count((int64_t)late.rank_count - 1)},
                                        {"last", cell_count(late.total.last_to_arrive)},
                                        {"collectives", cell_count(late.matched_count)},
                                        {"extra", cell_duration(work.time_ns)},
                                        {"where", where}}};
}

const struct finding_rule rank_findings[] = {
    {
        .kind = "straggler",
        .view = "ranks",
        .measure = measure_straggler,
        .least = {.run_share = 0.01},
        .heading = "Across the {ranks} ranks:",
        .sentence = "[{?takes_turns}No steady straggler: ranks take turns at being late. At "
                    "worst,|Straggler:] rank {rank} held up the other{others:s} by {time}[, being "
                    "last to {last} of {collectives} collectives].[ It spent {extra} more than the "
                    "rest in {where}.]",
        .description =
            "The rank that the others waited for most, and what it did instead. Ranks are said to "
            "take turns unless it has {share} of all the delay, or {factor} times its part",
        .terms = {TERM_SHARE("share", STEADY_SHARE), TERM_COUNT("factor", STEADY_FACTOR)},
    },
    {0},
};

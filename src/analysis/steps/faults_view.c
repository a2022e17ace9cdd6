// The `faults` view: how often injected faults had each outcome.
#include "analysis/steps/step_tally.h"
#include "analysis/view.h"

static const struct column columns[] = {
    {"outcome", COLUMN_IS_KEY},
    {"count", COLUMN_IS_TIME},
    {"share"},
    {"low"},
    {"high"},
    {"read"},
    {"overwritten"},
    {0},
};

static struct error *build(const struct trace *trace, const struct view_options *options,
                           struct table *table)
{
    (void)options;
    AUTO_VECTOR step_group_list all = {0};
    step_tally(trace, STEPS_AS_ONE, &all);
    for (enum trial_outcome outcome = 0; trace->trials.count && outcome <= OUTCOME_NOT_REACHED;
         outcome++) {
        int64_t count = all.items[0].outcomes[outcome];
        struct estimate estimate = estimate_share(count, all.items[0].trials);
        TABLE_ADD(table, cell_word(table, outcome_name(outcome)), cell_count(count),
                  cell_share(estimate.share), cell_share(estimate.low), cell_share(estimate.high),
                  cell_count(trials_count_fate(trace, outcome, "read")),
                  cell_count(trials_count_fate(trace, outcome, "overwritten")));
    }
    return NULL;
}

const struct view faults_view = {
    .name = "faults",
    .description = "The outcomes of injected faults, with 95% confidence intervals",
    .columns = columns,
    .needs = TRACE_HAS_STEPS,
    .needs_all_ranks = true,
    .build = build,
};

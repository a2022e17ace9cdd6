// The `instructions` view: executed instructions, and trials, by mnemonic.
#include "analysis/steps/step_tally.h"
#include "analysis/view.h"

static const struct column columns[] = {STEP_GROUP_COLUMNS, {"mnemonic", COLUMN_IS_KEY}, {0}};

static struct error *build(const struct trace *trace, const struct view_options *options,
                           struct table *table)
{
    (void)options;
    AUTO_VECTOR step_group_list groups = {0};
    step_tally(trace, STEPS_BY_MNEMONIC, &groups);
    VECTOR_EACH (group, &groups)
        step_group_add_row(table, group, (struct cell[]){cell_text(group->mnemonic)}, 1);
    return NULL;
}

const struct view instructions_view = {
    .name = "instructions",
    .description = "Executed instructions, and faults' outcomes, by mnemonic",
    .columns = columns,
    .needs = TRACE_HAS_STEPS,
    .needs_all_ranks = true,
    .build = build,
};

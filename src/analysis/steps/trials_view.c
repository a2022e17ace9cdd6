// The `trials` view: each injected fault, and what came of it.
#include "analysis/steps/step_tally.h"
#include "analysis/view.h"

static const struct column columns[] = {
    {"trial", COLUMN_IS_KEY},
    {"sequence"},
    {"register"},
    {"bit"},
    {"outcome"},
    {"fate"},
    {"distance", COLUMN_IS_DETAIL},
    {"before", COLUMN_IS_DETAIL},
    {"after", COLUMN_IS_DETAIL},
    {"function", COLUMN_IS_DETAIL},
    {"place"},
    {"file", COLUMN_IS_DETAIL},
    {"line", COLUMN_IS_DETAIL},
    {"instruction"},
    {"cause"},
    {0},
};

static struct cell cell_detail(const struct table *table, const struct trial *trial,
                               const char *name)
{
    const struct argument *detail = trial_detail(table->trace, trial, name);
    return detail ? cell_value(table, detail) : cell_null();
}

static struct error *build(const struct trace *trace, const struct view_options *options,
                           struct table *table)
{
    (void)options;
    VECTOR_EACH (trial, &trace->trials) {
        const struct step *step = &trace->steps.items[trial->sequence];
        struct frame frame = stacks_frame(trace->stacks, step->frame);
        TABLE_ADD(
            table, cell_integer(trial->number), cell_integer(trial->sequence),
            cell_text(trial->register_name), cell_integer(trial->bit < 0 ? NO_NUMBER : trial->bit),
            cell_word(table, outcome_name(trial->outcome)), cell_detail(table, trial, "fate"),
            cell_detail(table, trial, "distance"), cell_detail(table, trial, "before"),
            cell_detail(table, trial, "after"), cell_text(frame.function), cell_place(table, frame),
            cell_text(frame.file), cell_integer(frame.line ? frame.line : NO_NUMBER),
            cell_text(step->instruction), cell_detail(table, trial, "cause"));
    }
    return NULL;
}

const struct view trials_view = {
    .name = "trials",
    .description = "Each injected fault, and what came of it",
    .columns = columns,
    .needs = TRACE_HAS_STEPS,
    .needs_all_ranks = true,
    .build = build,
};

// The `lines` view: executed instructions, and trials, by source line.
#include "analysis/steps/step_tally.h"
#include "analysis/view.h"

static const struct column columns[] = {
    STEP_GROUP_COLUMNS,
    {"function", COLUMN_IS_KEY},
    {"place", COLUMN_IS_KEY},
    {"file", COLUMN_IS_KEY | COLUMN_IS_DETAIL},
    {"line", COLUMN_IS_KEY | COLUMN_IS_DETAIL},
    {0},
};

static struct error *build(const struct trace *trace, const struct view_options *options,
                           struct table *table)
{
    (void)options;
    AUTO_VECTOR step_group_list groups = {0};
    step_tally(trace, STEPS_BY_LINE, &groups);
    VECTOR_EACH (group, &groups) {
        struct frame frame = group->frame;
        const struct cell names[] = {cell_text(frame.function), cell_place(table, frame),
                                     cell_text(frame.line ? frame.file : 0),
                                     cell_integer(frame.line ? frame.line : NO_NUMBER)};
        step_group_add_row(table, group, names, COUNT_OF(names));
    }
    return NULL;
}

const struct view lines_view = {
    .name = "lines",
    .description = "Executed instructions, and faults' outcomes, by source line",
    .columns = columns,
    .needs = TRACE_HAS_STEPS,
    .needs_all_ranks = true,
    .build = build,
};

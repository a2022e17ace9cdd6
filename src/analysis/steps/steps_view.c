// The `steps` view: every executed instruction, in order.
#include "analysis/steps/step_tally.h"
#include "analysis/view.h"

static const struct column columns[] = {
    {"rank", COLUMN_HIDES_SAME},
    {"sequence", COLUMN_IS_KEY},
    {"address"},
    {"function"},
    {"module", COLUMN_IS_DETAIL},
    {"place"},
    {"file", COLUMN_IS_DETAIL},
    {"line", COLUMN_IS_DETAIL},
    {"instruction"},
    {"writes"},
    {0},
};

static struct error *build(const struct trace *trace, const struct view_options *options,
                           struct table *table)
{
    (void)options;
    VECTOR_EACH (step, &trace->steps) {
        struct frame frame = stacks_frame(trace->stacks, step->frame);
        TABLE_ADD(table, cell_rank(trace_thread_process(trace, step->thread)->rank),
                  cell_integer(step - trace->steps.items),
                  step->instruction ? cell_address(step->address) : cell_null(),
                  cell_text(frame.function), cell_text(frame.module), cell_place(table, frame),
                  cell_text(frame.file), cell_integer(frame.line ? frame.line : NO_NUMBER),
                  cell_text(step->instruction), cell_arguments(step->writes));
    }
    return NULL;
}

const struct view steps_view = {
    .name = "steps",
    .description = "Every executed instruction, and the registers that it wrote",
    .columns = columns,
    .needs = TRACE_HAS_STEPS,
    .needs_all_ranks = true,
    .build = build,
};

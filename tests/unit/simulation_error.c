#include "simulator.h"

#include <math.h>
#include <sys/param.h>

// For each row that a view would show, its estimated time less its true time.
struct balance {
    struct map rows;
    double whole_ns, wrong_moments_ns;
};

static void add(struct balance *balance, stack_id stack, enum thread_state state, int64_t time_ns)
{
    *(double *)map_ensure(&balance->rows, (uint32_t[2]){stack, state}) += (double)time_ns;
}

static bool is_scored(const struct true_time *time, enum score score)
{
    return score == SCORE_SPANS        ? time->phase->span != NULL
           : score == SCORE_LONG_SPANS ? time->is_in_long_span
           : score == SCORE_IDLE       ? time->phase->device == WHILE_IDLE
           : score == SCORE_HOLDERS    ? time->phase->holds_lock
                                       : true;
}

// Time that the sampler cannot see is right if it has no stack.
static stack_id find_best_stack(const struct simulation *run, const struct true_time *time)
{
    bool is_hidden = run->scenario.sampler == SIMULATED_USER_PERF && !time->phase->is_call &&
                     time->phase->kind == PHASE_KERNEL;
    return is_hidden ? 0 : time->stack;
}

static void compare_activities(const struct simulation *run, const struct trace *trace,
                               enum score score, struct balance *balance)
{
    const struct activity *first = trace->activities.items;
    const struct activity *end = first + trace->threads.items[0].activities.count;
    bool has_states = score == SCORE_STATES;
    VECTOR_EACH (time, &run->truth) {
        if (!is_scored(time, score))
            continue;
        stack_id stack = find_best_stack(run, time);
        balance->whole_ns += (double)(time->end_ns - time->start_ns);
        add(balance, stack, has_states ? time->state : 0, time->start_ns - time->end_ns);
        while (first < end && first->end_ns <= time->start_ns)
            first++;
        for (const struct activity *at = first; at < end && at->start_ns < time->end_ns; at++) {
            int64_t shared_ns = MIN(at->end_ns, time->end_ns) - MAX(at->start_ns, time->start_ns);
            if (score != SCORE_HOLDERS)
                add(balance, at->stack, has_states ? at->state : 0, shared_ns);
            balance->wrong_moments_ns += at->stack == stack ? 0 : (double)shared_ns;
        }
    }
}

double simulation_error(const struct simulation *run, const struct trace *trace, enum score score)
{
    struct balance balance = {.rows = MAP_OF(uint32_t[2], double)};
    compare_activities(run, trace, score, &balance);
    VECTOR_EACH (wait, &trace->lock_waits)
        if (score == SCORE_HOLDERS)
            add(&balance, wait->holder_stack, 0, wait->end_ns - wait->start_ns);
    double over_ns = 0, under_ns = 0;
    for (size_t i = 0; i < balance.rows.count; i++) {
        double excess_ns = *(double *)map_value(&balance.rows, i);
        *(excess_ns > 0 ? &over_ns : &under_ns) += fabs(excess_ns);
    }
    map_deinit(&balance.rows);
    double wrong_ns = score == SCORE_MOMENTS ? balance.wrong_moments_ns : MAX(over_ns, under_ns);
    return balance.whole_ns > 0 ? 100 * wrong_ns / balance.whole_ns : 0;
}

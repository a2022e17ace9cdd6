#include "import/recording/stretches.h"

#include <math.h>
#include <sys/param.h>

struct builder {
    struct trace *trace;
    uint32_t thread;
    const struct running_cell *cell;
    const struct running_cell *counted; // The last whose sample was counted.
    int64_t running_ns;                 // So far.
    int64_t woke_ns;
    bool has_activities;
};

void sampled_thread_deinit(struct sampled_thread *sampled)
{
    VECTOR_FREE(&sampled->states);
    VECTOR_FREE(&sampled->samples);
    VECTOR_FREE(&sampled->sleeps);
    VECTOR_FREE(&sampled->calls);
}

// Readings and calls both begin with their time.
static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

// Changes are written in order, except that a thread may be seen woken after it has already run.
static void order_states(struct sampled_thread *sampled)
{
    struct state_point *states = sampled->states.items;
    size_t kept = 0;
    VECTOR_EACH (point, &sampled->states) {
        struct state_point next = *point;
        if (next.state == RECORDED_WOKEN && (!kept || states[kept - 1].state != RECORDED_BLOCKED))
            continue;
        if (kept && states[kept - 1].state == RECORDED_WOKEN &&
            next.time_ns < states[kept - 1].time_ns)
            kept--;
        next.time_ns = kept ? MAX(next.time_ns, states[kept - 1].time_ns) : next.time_ns;
        states[kept++] = next;
    }
    sampled->states.count = kept;
}

static void list_stretches(const struct sampled_thread *sampled, const struct sampling_facts *facts,
                           stretch_list *stretches)
{
    static const uint8_t states[] = {[RECORDED_RUNNING] = STATE_RUNNING,
                                     [RECORDED_RUNNABLE] = STATE_RUNNABLE,
                                     [RECORDED_BLOCKED] = STATE_BLOCKED,
                                     [RECORDED_WOKEN] = STATE_RUNNABLE,
                                     [RECORDED_UNKNOWN] = STATE_UNKNOWN};
    struct interval extent = facts->extent;
    VECTOR_EACH (point, &sampled->states) {
        int64_t next_ns = point == VECTOR_LAST(&sampled->states) ? INT64_MAX : point[1].time_ns;
        struct stretch stretch = {MAX(point->time_ns, extent.start_ns), MIN(next_ns, extent.end_ns),
                                  .state = states[point->state],
                                  .is_unfinished = next_ns == INT64_MAX};
        stretch.is_sampled = point->state == RECORDED_RUNNING ||
                             (point->state == RECORDED_RUNNABLE && facts->samples_runnable);
        if (point->state != RECORDED_GONE && stretch.start_ns < stretch.end_ns)
            VECTOR_PUSH(stretches, stretch);
    }
}

static void add_activity(struct builder *builder, struct interval time, enum thread_state state,
                         const struct stack_reading *reading, int64_t samples)
{
    struct activity activity = {time.start_ns, time.end_ns, samples, builder->thread,
                                .state = (uint8_t)state};
    if (reading) {
        activity.stack = reading->stack;
        activity.unwind = reading->unwind;
        activity.syscall = state == STATE_BLOCKED ? reading->syscall : 0;
    }
    struct trace *trace = builder->trace;
    struct activity *last = builder->has_activities ? VECTOR_LAST(&trace->activities) : NULL;
    builder->has_activities = true;
    if (last && last->end_ns == activity.start_ns && last->state == activity.state &&
        last->stack == activity.stack && last->syscall == activity.syscall &&
        last->unwind == activity.unwind) {
        last->end_ns = activity.end_ns;
        last->samples += samples;
    } else {
        VECTOR_PUSH(&trace->activities, activity);
    }
}

static void skip_spent_cells(struct builder *builder)
{
    while (builder->cell->end_ns <= builder->running_ns)
        builder->cell++;
}

static void add_sampled(struct builder *builder, const struct stretch *stretch)
{
    for (int64_t at_ns = stretch->start_ns, length_ns; at_ns < stretch->end_ns;
         at_ns += length_ns) {
        skip_spent_cells(builder);
        const struct running_cell *cell = builder->cell;
        length_ns = MIN(stretch->end_ns - at_ns, cell->end_ns - builder->running_ns);
        builder->running_ns += length_ns;
        bool holds_sample =
            cell->sample && cell != builder->counted && cell->sample_ns <= builder->running_ns;
        builder->counted = holds_sample ? cell : builder->counted;
        add_activity(builder, (struct interval){at_ns, at_ns + length_ns}, stretch->state,
                     cell->sample, holds_sample);
    }
}

static void add_sleep(struct builder *builder, const struct stretch *sleep)
{
    const struct stack_reading *reading = sleep->reading;
    builder->woke_ns = sleep->end_ns;
    struct stack_reading call = {.stack = sleep->call};
    add_activity(builder, (struct interval){sleep->start_ns, sleep->end_ns}, STATE_BLOCKED,
                 reading ? reading : &call, reading && !sleep->is_borrowed);
    if (reading && reading->lock_kind != RECORDED_NO_LOCK)
        VECTOR_PUSH(
            &builder->trace->lock_waits,
            (struct lock_wait){sleep->start_ns, sleep->end_ns, reading->lock_address,
                               builder->thread, NO_ROW, reading->stack,
                               .kind = reading->lock_kind == RECORDED_GIL ? LOCK_GIL : LOCK_MUTEX});
}

// In periods; far for a cell that has no sample.
static double measure_distance(const struct builder *builder, const struct running_cell *cell)
{
    if (!cell || !cell->sample)
        return INFINITY;
    return fabs((double)(cell->sample_ns - builder->running_ns)) /
           (double)MAX(cell->sample->extent_ns, 1);
}

// A thread that waits for a processor is still where it slept, or near where it was sampled. The
// sample before has an edge, since work that has a deadline may be over when the thread resumes.
static void add_runnable(struct builder *builder, const struct stretch *stretch,
                         const struct stretch *previous)
{
    const double edge = 0.5, reach = 2;
    skip_spent_cells(builder);
    const struct running_cell *last = builder->counted, *next = builder->cell;
    while ((next == last || !next->sample) && next->end_ns != INT64_MAX)
        next++;
    double to_last = last && last->sample->time_ns >= builder->woke_ns
                         ? measure_distance(builder, last)
                         : INFINITY;
    double to_next = measure_distance(builder, next);
    const struct stack_reading *place = NULL;
    if (previous && previous->state == STATE_BLOCKED)
        place = previous->reading;
    else if (MIN(to_last, to_next) <= reach)
        place = (last && to_last <= to_next + edge ? last : next)->sample;
    add_activity(builder, (struct interval){stretch->start_ns, stretch->end_ns}, STATE_RUNNABLE,
                 place, 0);
}

void sampled_thread_build(struct sampled_thread *sampled, uint32_t thread,
                          struct sampling_facts *facts, struct trace *trace)
{
    AUTO_VECTOR stretch_list stretches = {0};
    AUTO_VECTOR running_cell_list cells = {0};
    order_states(sampled);
    VECTOR_SORT(&sampled->samples, compare_times);
    VECTOR_SORT(&sampled->sleeps, compare_times);
    VECTOR_SORT(&sampled->calls, compare_times);
    list_stretches(sampled, facts, &stretches);
    sleep_readings_assign(&stretches, sampled, facts->period_ns);
    running_cells_divide(&stretches, &sampled->samples, facts->sees_kernel_time, &cells);

    struct builder builder = {trace, thread, cells.items};
    VECTOR_EACH (stretch, &stretches) {
        struct interval time = {stretch->start_ns, stretch->end_ns};
        if (stretch->is_sampled)
            add_sampled(&builder, stretch);
        else if (stretch->state == STATE_BLOCKED)
            add_sleep(&builder, stretch);
        else if (stretch->state == STATE_RUNNABLE)
            add_runnable(&builder, stretch, stretch == stretches.items ? NULL : stretch - 1);
        else
            add_activity(&builder, time, STATE_UNKNOWN, NULL, 0);
        facts->borrowed_ns += stretch->is_borrowed ? (double)(time.end_ns - time.start_ns) : 0;
    }
}

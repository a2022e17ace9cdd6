#include "passes/samples/stretches.h"

#include <math.h>
#include <sys/param.h>

// How far the builder has come through one stratum.
struct progress {
    const struct running_cell *cell;
    const struct running_cell *counted; // The last whose sample was counted.
    int64_t running_ns;
    struct stack_reading call; // Stands for the time that no reading does; empty outside a call.
};

struct builder {
    struct trace *trace;
    uint32_t thread;
    struct progress *at; // That of the stretch at hand.
    int64_t woke_ns;
    bool has_activities;
};

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct stack_reading *)left)->time_ns,
                   ((const struct stack_reading *)right)->time_ns);
}

static void add_activity(struct builder *builder, struct interval time, enum thread_state state,
                         const struct stack_reading *reading, int64_t samples)
{
    reading = reading ? reading : &builder->at->call;
    struct activity activity = {time.start_ns,  time.end_ns,
                                samples,        builder->thread,
                                reading->stack, state == STATE_BLOCKED ? reading->syscall : 0,
                                (uint8_t)state, reading->unwind};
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

static void skip_spent_cells(struct progress *at)
{
    while (at->cell->end_ns <= at->running_ns)
        at->cell++;
}

static void add_sampled(struct builder *builder, const struct stretch *stretch)
{
    struct progress *at = builder->at;
    for (int64_t at_ns = stretch->start_ns, length_ns; at_ns < stretch->end_ns;
         at_ns += length_ns) {
        skip_spent_cells(at);
        const struct running_cell *cell = at->cell;
        length_ns = MIN(stretch->end_ns - at_ns, cell->end_ns - at->running_ns);
        at->running_ns += length_ns;
        bool holds_sample =
            cell->sample && cell != at->counted && cell->sample_ns <= at->running_ns;
        at->counted = holds_sample ? cell : at->counted;
        add_activity(builder, (struct interval){at_ns, at_ns + length_ns}, stretch->state,
                     cell->sample, holds_sample);
    }
}

static void add_sleep(struct builder *builder, const struct stretch *sleep)
{
    const struct stack_reading *reading = sleep->reading;
    builder->woke_ns = sleep->end_ns;
    add_activity(builder, (struct interval){sleep->start_ns, sleep->end_ns}, STATE_BLOCKED, reading,
                 reading && !sleep->is_borrowed && !sleep->is_read_before);
    if (reading && reading->awaits_lock)
        VECTOR_PUSH(&builder->trace->lock_waits,
                    (struct lock_wait){sleep->start_ns, sleep->end_ns, reading->lock_address,
                                       builder->thread, NO_ROW, reading->stack,
                                       .kind = reading->lock_kind});
}

// In periods; far for a cell that has no sample.
static double measure_distance(const struct progress *at, const struct running_cell *cell)
{
    if (!cell || !cell->sample)
        return INFINITY;
    return fabs((double)(cell->sample_ns - at->running_ns)) /
           (double)MAX(cell->sample->extent_ns, 1);
}

// A thread that waits for a processor is still where it slept, or near where it was sampled. The
// sample before has an edge, since work that has a deadline may be over when the thread resumes.
static void add_runnable(struct builder *builder, const struct stretch *stretch,
                         const struct stretch *previous)
{
    const double edge = 0.5, reach = 2;
    struct progress *at = builder->at;
    skip_spent_cells(at);
    const struct running_cell *last = at->counted, *next = at->cell;
    while ((next == last || !next->sample) && next->end_ns != INT64_MAX)
        next++;
    double to_last =
        last && last->sample->time_ns >= builder->woke_ns ? measure_distance(at, last) : INFINITY;
    double to_next = measure_distance(at, next);
    const struct stack_reading *place = NULL;
    if (previous && previous->state == STATE_BLOCKED && previous->stratum == stretch->stratum)
        place = previous->reading;
    else if (MIN(to_last, to_next) <= reach)
        place = (last && to_last <= to_next + edge ? last : next)->sample;
    add_activity(builder, (struct interval){stretch->start_ns, stretch->end_ns}, STATE_RUNNABLE,
                 place, 0);
}

static void add_stretches(struct builder *builder, const stretch_list *stretches,
                          struct progress *progress, struct sampling_facts *facts)
{
    VECTOR_EACH (stretch, stretches) {
        struct interval time = {stretch->start_ns, stretch->end_ns};
        builder->at = &progress[stretch->stratum];
        if (stretch->is_sampled)
            add_sampled(builder, stretch);
        else if (stretch->state == STATE_BLOCKED)
            add_sleep(builder, stretch);
        else if (stretch->state == STATE_RUNNABLE)
            add_runnable(builder, stretch, stretch == stretches->items ? NULL : stretch - 1);
        else
            add_activity(builder, time, STATE_UNKNOWN, &(struct stack_reading){0}, 0);
        facts->borrowed_ns += stretch->is_borrowed ? (double)stretch_length_ns(stretch) : 0;
    }
}

void sampled_thread_build(struct sampled_thread *sampled, struct known_times *known,
                          uint32_t thread, struct sampling_facts *facts, struct trace *trace)
{
    SCOPED(strata) strata = {0};
    AUTO_VECTOR stretch_list stretches = {0};
    VECTOR_SORT(&sampled->samples, compare_times);
    VECTOR_SORT(&sampled->sleeps, compare_times);
    strata_init(&strata, known, facts->sampler.period_ns);
    size_t count = strata.calls.count;
    stretches_list(sampled, facts, &strata, &stretches);
    sleep_readings_assign(&stretches, &sampled->sleeps);
    if (facts->sampler.is_polled && count > 1)
        estimated_states_correct(&stretches, &sampled->samples, count, facts->sampler.period_ns);
    sleep_readings_lend(&stretches, &strata, facts->sampler.period_ns);

    AUTO_FREE running_cell_list *cells = memory_new(count, sizeof *cells);
    AUTO_FREE struct progress *progress = memory_new(count, sizeof *progress);
    running_cells_divide(&stretches, &sampled->samples, facts->sampler.sees_kernel_time, cells,
                         count);
    for (size_t i = 0; i < count; i++)
        progress[i] = (struct progress){cells[i].items, .call.stack = strata.calls.items[i]};
    add_stretches(&(struct builder){trace, thread}, &stretches, progress, facts);
    for (size_t i = 0; i < count; i++)
        VECTOR_FREE(&cells[i]);
}

// What each sampler records of the truth.
//
//              states                           samples
//     perf     exact switches, but no waking    evenly spaced in running time
//     timer    polled_thread.c's estimates      at ticks that find it running, thinned to the rate
//     ptrace   the same                         at every look that finds the thread awake
//
// All of them look at the thread about once a period, and read its stack if it has begun a sleep.
#include "simulator.h"

#include "base/clock.h"
#include "source/sample/polled_thread.h"

#include <sys/param.h>

enum { LOCK_ADDRESS = 0x1000 };

static const int64_t READING_NS = 20 * MICROSECOND_NS;

struct observer {
    struct simulation *run;
    struct sampled_thread *seen, *waiter;
    const struct true_time *now;
    struct thread_schedule totals; // As /proc shows them.
    struct polled_thread polled;
    int64_t ran_ns, next_sample_ns; // In running time.
    int64_t ticked_ns; // The timer's clock: it counts the ticks that find the thread running.
    int64_t next_look_ns;
    int64_t due_weight_ns; // Of a timer's signal that has yet to be handled.
    bool was_read;         // The present sleep.
};

static bool is_polled(const struct simulation *run)
{
    return run->scenario.sampler >= SIMULATED_TIMER;
}

static void add_state(struct sampled_thread *thread, int64_t time_ns, enum seen_state state)
{
    VECTOR_PUSH(&thread->states, (struct state_point){.time_ns = time_ns, .state = state});
}

static void add_reading(const struct observer *observer, reading_list *list, int64_t time_ns,
                        int64_t extent_ns)
{
    VECTOR_PUSH(list, (struct stack_reading){.time_ns = time_ns,
                                             .extent_ns = extent_ns,
                                             .stack = observer->now->stack});
}

static void look_with_perf(struct observer *observer, int64_t time_ns)
{
    if (observer->now->is_waking)
        add_state(observer->seen, time_ns, SEEN_WOKEN);
    if (observer->now->state == STATE_BLOCKED && !observer->was_read)
        add_reading(observer, &observer->seen->sleeps, time_ns, READING_NS);
    observer->was_read = observer->now->state == STATE_BLOCKED;
}

// As `look_at` in polling_sampler.c does.
static void look_by_polling(struct observer *observer, int64_t time_ns)
{
    static const enum seen_state states[] = {[RECORDED_RUNNING] = SEEN_RUNNING,
                                             [RECORDED_RUNNABLE] = SEEN_RUNNABLE,
                                             [RECORDED_BLOCKED] = SEEN_BLOCKED,
                                             [RECORDED_UNKNOWN] = SEEN_UNKNOWN};
    struct polled_thread *polled = &observer->polled;
    int64_t elapsed_ns = time_ns - polled->looked_ns;
    if (!polled->is_awake && observer->totals.turns == polled->schedule.turns &&
        observer->totals.running_ns == polled->schedule.running_ns) {
        polled->looked_ns = time_ns;
        return;
    }
    if (!polled->is_awake)
        polled_thread_skip_quiet(polled, &observer->totals, 0);
    bool is_awake = observer->now->state != STATE_BLOCKED;
    struct state_change changes[MAX_STATE_CHANGES];
    size_t count = polled_thread_advance(polled, &observer->totals, is_awake, time_ns, changes);
    for (size_t i = 0; i < count; i++)
        add_state(observer->seen, changes[i].time_ns, states[changes[i].state]);
    if (!is_awake)
        add_reading(observer, &observer->seen->sleeps, time_ns, 0);
    else if (observer->run->scenario.sampler == SIMULATED_PTRACE)
        add_reading(observer, &observer->seen->samples, time_ns, elapsed_ns);
}

// The waiter's own states are exact with every sampler: it is there to test its holder's stacks.
static void look_at_lock(struct observer *observer, int64_t time_ns)
{
    VECTOR_PUSH(&observer->waiter->sleeps,
                (struct stack_reading){.time_ns = time_ns,
                                       .stack = sketch_stack(&observer->run->trace, "lock"),
                                       .lock_address = LOCK_ADDRESS,
                                       .awaits_lock = true});
    VECTOR_PUSH(&observer->run->trace.sampling.owners,
                (struct owner_reading){.at = {.time_ns = time_ns, .address = LOCK_ADDRESS}});
}

static void take_looks(struct observer *observer)
{
    struct simulation *run = observer->run;
    while (observer->next_look_ns < observer->now->end_ns) {
        (is_polled(run) ? look_by_polling : look_with_perf)(observer, observer->next_look_ns);
        if (observer->now->phase->holds_lock)
            look_at_lock(observer, observer->next_look_ns);
        observer->next_look_ns +=
            (int64_t)((0.75 + erand48(run->random) / 2) * (double)run->period_ns);
    }
}

static void take_perf_samples(struct observer *observer)
{
    const struct true_time *now = observer->now;
    bool is_hidden =
        now->phase->kind == PHASE_KERNEL && observer->run->scenario.sampler == SIMULATED_USER_PERF;
    for (; observer->next_sample_ns < observer->ran_ns;
         observer->next_sample_ns += observer->run->period_ns)
        if (!is_hidden)
            add_reading(observer, &observer->seen->samples,
                        now->end_ns - (observer->ran_ns - observer->next_sample_ns),
                        observer->run->period_ns);
}

// The signal is handled when the thread next runs its own code. One that ends a long system call is
// written as several samples, as in timer_samples.c.
static void handle_timer(struct observer *observer, int64_t time_ns)
{
    const struct simulation *run = observer->run;
    int64_t weight_ns = observer->due_weight_ns, copies = weight_ns > 0;
    if (copies && observer->now->phase->kind == PHASE_KERNEL)
        copies = MAX(weight_ns / MAX(run->period_ns, run->tick_ns), 1);
    for (int64_t copy = copies; copy--;)
        add_reading(observer, &observer->seen->samples, time_ns - 1 - copy * (weight_ns / copies),
                    weight_ns / copies);
    observer->due_weight_ns = 0;
}

static void take_timer_samples(struct observer *observer, const struct true_time *next)
{
    const struct true_time *now = observer->now;
    observer->ticked_ns += now->end_ns % observer->run->tick_ns ? 0 : observer->run->tick_ns;
    for (; observer->next_sample_ns < observer->ticked_ns;
         observer->next_sample_ns += observer->run->period_ns)
        observer->due_weight_ns += observer->run->period_ns;
    bool goes_on = next && next->phase == now->phase;
    if (!goes_on || (now->phase->kind == PHASE_USER && next->state == STATE_RUNNING))
        handle_timer(observer, now->end_ns);
}

// The kernel adds up running time at ticks and switches, and a wait when it is over.
static void account(struct observer *observer, const struct true_time *next)
{
    const struct true_time *now = observer->now;
    if (now->state == STATE_RUNNABLE) {
        observer->totals.runnable_ns += now->end_ns - now->start_ns;
        observer->totals.turns++;
    } else if (now->state == STATE_RUNNING) {
        observer->ran_ns += now->end_ns - now->start_ns;
        if (!next || next->state != STATE_RUNNING || now->end_ns % observer->run->tick_ns == 0)
            observer->totals.running_ns = observer->ran_ns;
    }
}

static void note_switches(struct observer *observer, const struct true_time *before)
{
    const struct true_time *now = observer->now;
    if (!is_polled(observer->run) && !now->is_waking && (!before || before->state != now->state))
        add_state(observer->seen, now->start_ns, (enum seen_state)now->state);
    if (now->phase->holds_lock != (before && before->phase->holds_lock))
        add_state(observer->waiter, now->start_ns,
                  now->phase->holds_lock ? SEEN_BLOCKED : SEEN_RUNNING);
    observer->was_read &= now->state == STATE_BLOCKED;
}

static void describe_sampler(struct simulation *run)
{
    enum simulated_sampler sampler = run->scenario.sampler;
    struct sampling *sampling = &run->trace.sampling;
    sampling->sampler = (struct sampler_traits){.period_ns = run->period_ns,
                                                .sees_kernel_time = sampler != SIMULATED_USER_PERF,
                                                .samples_runnable = sampler == SIMULATED_PTRACE,
                                                .is_polled = is_polled(run)};
    sampling->end_ns = run->end_ns;
    sketch_thread(&run->trace, 2);
    VECTOR_EXTEND(&sampling->threads, 2);
}

void simulation_sample(struct simulation *run)
{
    describe_sampler(run);
    struct observer observer = {
        .run = run,
        .seen = &run->trace.sampling.threads.items[0],
        .waiter = &run->trace.sampling.threads.items[1],
        .totals = {.turns = 1},
        .polled = {.is_awake = true, .has_schedule = true, .lag_ns = run->tick_ns},
        .next_sample_ns = (int64_t)(erand48(run->random) * (double)run->period_ns),
        .next_look_ns = run->period_ns};
    VECTOR_EACH (now, &run->truth) {
        const struct true_time *next = now == VECTOR_LAST(&run->truth) ? NULL : now + 1;
        observer.now = now;
        note_switches(&observer, now == run->truth.items ? NULL : now - 1);
        take_looks(&observer);
        account(&observer, next);
        if (!is_polled(run))
            take_perf_samples(&observer);
        else if (run->scenario.sampler == SIMULATED_TIMER && now->state == STATE_RUNNING)
            take_timer_samples(&observer, next);
        else if (now->state == STATE_RUNNABLE && now->phase->kind == PHASE_USER)
            handle_timer(&observer, now->end_ns + 2);
    }
    if (is_polled(run))
        look_by_polling(&observer, run->end_ns - 1);
}

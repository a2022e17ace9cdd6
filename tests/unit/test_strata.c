#include "base/clock.h"
#include "check.h"
#include "passes/samples/sampled_thread.h"
#include "source/sample/polled_thread.h"

#include <sys/param.h>

enum { FIRST = 1, SECOND, ASLEEP, CALL, NAME = 7 };

static const int64_t MS = MILLISECOND_NS, PERIOD_NS = 5 * MILLISECOND_NS + 25127;

// A loop of three phases: FIRST for 1 ms, SECOND for 2 ms, and ASLEEP for 1 ms.
static const int64_t STEP_NS = 4 * MILLISECOND_NS, STEPS = 2000;

static stack_id phase_at(int64_t time_ns)
{
    return (stack_id[]){FIRST, SECOND, SECOND, ASLEEP}[time_ns % STEP_NS / MS];
}

static void look(struct sampled_thread *thread, int64_t time_ns)
{
    if (phase_at(time_ns) == ASLEEP)
        VECTOR_PUSH(&thread->sleeps, (struct stack_reading){time_ns, .stack = ASLEEP});
    else
        VECTOR_PUSH(&thread->samples,
                    (struct stack_reading){time_ns, PERIOD_NS, .stack = phase_at(time_ns)});
}

static void sample_loop(struct sampled_thread *thread)
{
    for (int64_t step = 0; step < STEPS; step++) {
        VECTOR_PUSH(&thread->states, (struct state_point){step * STEP_NS, SEEN_RUNNING});
        VECTOR_PUSH(&thread->states, (struct state_point){step * STEP_NS + 3 * MS, SEEN_BLOCKED});
    }
    for (int64_t time_ns = PERIOD_NS; time_ns < STEPS * STEP_NS; time_ns += PERIOD_NS)
        look(thread, time_ns);
}

static void poll_loop(struct sampled_thread *thread)
{
    struct polled_thread polled = {.has_schedule = true};
    // Each look comes at some moment of its period.
    for (int64_t tick_ns = PERIOD_NS; tick_ns < STEPS * STEP_NS; tick_ns += PERIOD_NS) {
        int64_t time_ns = tick_ns + random() % STEP_NS;
        struct state_change changes[MAX_STATE_CHANGES];
        struct thread_schedule totals = {time_ns / STEP_NS * 3 * MS +
                                         MIN(time_ns % STEP_NS, 3 * MS)};
        size_t count =
            polled_thread_advance(&polled, &totals, phase_at(time_ns) != ASLEEP, time_ns, changes);
        for (size_t i = 0; i < count; i++)
            VECTOR_PUSH(&thread->states, (struct state_point){changes[i].time_ns,
                                                              (enum seen_state)changes[i].state});
        look(thread, time_ns);
    }
}

static void add_spans(struct known_times *known, int64_t start_ns, int64_t end_ns, stack_id call)
{
    for (int64_t step_ns = 0; step_ns < STEPS * STEP_NS; step_ns += STEP_NS)
        VECTOR_PUSH(&known->spans,
                    (struct known_span){step_ns + start_ns, step_ns + end_ns, NAME, call});
}

static void build(struct sampled_thread *thread, struct known_times *known, bool is_polled,
                  struct trace *trace)
{
    trace_init(trace);
    struct sampling_facts facts = {{0, STEPS * STEP_NS}, {PERIOD_NS, true, is_polled, is_polled}};
    sampled_thread_build(thread, known, 0, &facts, trace);
}

// In thousandths of the given millisecond of every step.
static int64_t share_in(const struct trace *trace, int64_t millisecond, stack_id stack)
{
    int64_t total_ns = 0;
    VECTOR_EACH (activity, &trace->activities)
        for (int64_t at_ns = activity->start_ns / STEP_NS * STEP_NS + millisecond * MS;
             activity->stack == stack && at_ns < activity->end_ns; at_ns += STEP_NS)
            total_ns += MAX(0, MIN(at_ns + MS, activity->end_ns) - MAX(at_ns, activity->start_ns));
    return 1000 * total_ns / (STEPS * MS);
}

static void a_span_shorter_than_a_period_has_only_its_own_samples(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    sample_loop(&thread);
    add_spans(&known, 0, MS, 0);
    build(&thread, &known, false, &trace);
    assert_int_equal(share_in(&trace, 0, FIRST), 1000);
    assert_int_equal(share_in(&trace, 1, SECOND), 1000);
}

static void spans_with_names_of_their_own_do_not_part_those_inside_them(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    sample_loop(&thread);
    for (int64_t step = 0; step < STEPS; step++)
        VECTOR_PUSH(&known.spans, (struct known_span){step * STEP_NS, (step + 1) * STEP_NS,
                                                      (string_id)(NAME + 1 + step)});
    add_spans(&known, 0, MS, 0);
    build(&thread, &known, false, &trace);
    assert_int_equal(share_in(&trace, 0, FIRST), 1000);
}

static void an_idle_gap_has_only_its_own_samples(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    sample_loop(&thread);
    for (int64_t step_ns = 0; step_ns < STEPS * STEP_NS; step_ns += STEP_NS) {
        VECTOR_PUSH(&known.awaited, (struct interval){step_ns + MS, step_ns + 3 * MS});
        VECTOR_PUSH(&known.awaited, (struct interval){step_ns + MS, step_ns + 2 * MS});
    }
    build(&thread, &known, false, &trace);
    assert_int_equal(share_in(&trace, 0, FIRST), 1000);
    assert_int_equal(share_in(&trace, 2, SECOND), 1000);
}

static void a_call_with_no_sample_has_its_own_stack(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    sample_loop(&thread);
    VECTOR_PUSH(&known.spans, (struct known_span){0, MS, NAME, CALL});
    build(&thread, &known, false, &trace);
    assert_int_equal(trace.activities.items[0].stack, CALL);
    assert_int_equal(trace.activities.items[0].end_ns, MS);
}

static void the_fallbacks_sleeps_stay_out_of_a_span_that_never_sleeps(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    srandom(1);
    poll_loop(&thread);
    add_spans(&known, 0, MS, 0);
    build(&thread, &known, true, &trace);
    assert_in_range(share_in(&trace, 0, FIRST), 980, 1000);
    int64_t asleep = 0;
    for (int64_t millisecond = 1; millisecond < 4; millisecond++)
        asleep += share_in(&trace, millisecond, ASLEEP);
    assert_in_range(asleep, 950, 1050);
}

static void a_sleep_that_the_fallback_read_once_outlasts_a_kernel(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    for (int64_t start_ns = 0; start_ns < STEPS * STEP_NS; start_ns += 100 * MS) {
        VECTOR_PUSH(&thread.states, (struct state_point){start_ns, SEEN_BLOCKED});
        VECTOR_PUSH(&thread.sleeps, (struct stack_reading){start_ns + MS, .stack = ASLEEP});
        int64_t idle_ns = start_ns % (200 * MS) ? 2 * MS : 60 * MS;
        VECTOR_PUSH(&known.awaited,
                    (struct interval){start_ns + 100 * MS - idle_ns, start_ns + 100 * MS});
    }
    build(&thread, &known, true, &trace);
    assert_int_equal(trace.activities.count, 1);
    assert_int_equal(trace.activities.items->stack, ASLEEP);
    assert_int_equal(trace.activities.items->samples, thread.sleeps.count);
}

static void add_random_times(struct known_times *known)
{
    for (int i = 0; i < 3000; i++) {
        int64_t start_ns = random() % (STEPS * STEP_NS),
                end_ns = start_ns + 1 + random() % (20 * MS);
        if (i % 3)
            VECTOR_PUSH(&known->spans,
                        (struct known_span){start_ns, end_ns, (string_id)i % 4, i % 5 ? 0 : CALL});
        else
            VECTOR_PUSH(&known->awaited, (struct interval){start_ns, end_ns});
    }
}

static void activities_cover_the_life_however_spans_and_gaps_cross(void **state)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        SCOPED(sampled_thread) thread = {0};
        SCOPED(known_times) known = {0};
        SCOPED(trace) trace;
        srandom(seed);
        (seed % 2 ? poll_loop : sample_loop)(&thread);
        add_random_times(&known);
        build(&thread, &known, seed % 2, &trace);
        int64_t reached_ns = thread.states.items[0].time_ns;
        VECTOR_EACH (activity, &trace.activities) {
            assert_int_equal(activity->start_ns, reached_ns);
            assert_true(activity->end_ns > reached_ns);
            reached_ns = activity->end_ns;
        }
        assert_int_equal(reached_ns, STEPS * STEP_NS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_shorter_than_a_period_has_only_its_own_samples),
        cmocka_unit_test(spans_with_names_of_their_own_do_not_part_those_inside_them),
        cmocka_unit_test(an_idle_gap_has_only_its_own_samples),
        cmocka_unit_test(a_call_with_no_sample_has_its_own_stack),
        cmocka_unit_test(the_fallbacks_sleeps_stay_out_of_a_span_that_never_sleeps),
        cmocka_unit_test(a_sleep_that_the_fallback_read_once_outlasts_a_kernel),
        cmocka_unit_test(activities_cover_the_life_however_spans_and_gaps_cross),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

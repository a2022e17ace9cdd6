#include "base/clock.h"
#include "check.h"
#include "passes/samples/sampled_thread.h"

enum { STACK_A = 1, STACK_B = 2, STACK_C = 3, STACK_D = 4, ANY_STACK = 99 };

static const int64_t MS = MILLISECOND_NS;

static void change(struct sampled_thread *thread, int64_t time_ns, enum seen_state state)
{
    VECTOR_PUSH(&thread->states, (struct state_point){time_ns, state});
}

static void add_reading(reading_list *list, int64_t time_ns, int64_t extent_ns, stack_id stack)
{
    VECTOR_PUSH(list, (struct stack_reading){time_ns, extent_ns, .stack = stack});
}

static void build(struct sampled_thread *thread, struct known_times *known, int64_t end_ns,
                  struct trace *trace)
{
    trace_init(trace);
    struct known_times nothing = {0};
    struct placement placement = {.sampler = {.period_ns = MS},
                                  .time = {.end_ns = end_ns},
                                  .seen = thread,
                                  .known = known ? known : &nothing};
    sampled_thread_place(&placement, trace);
}

static int64_t time_in(const struct trace *trace, enum thread_state state, stack_id stack)
{
    int64_t total_ns = 0;
    VECTOR_EACH (activity, &trace->activities)
        if (activity->state == state && (stack == ANY_STACK || activity->stack == stack))
            total_ns += activity->end_ns - activity->start_ns;
    return total_ns;
}

static void time_in_the_kernel_is_not_spread_over_the_samples(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(trace) trace;
    change(&thread, 0, SEEN_RUNNING);
    for (int64_t tick = 0; tick < 100; tick++)
        if (tick < 30 || tick >= 70)
            add_reading(&thread.samples, tick * MS + MS / 2, MS, tick < 30 ? STACK_A : STACK_B);
    build(&thread, NULL, 100 * MS, &trace);
    assert_in_range(time_in(&trace, STATE_RUNNING, 0), 39 * MS, 40 * MS);
    assert_in_range(time_in(&trace, STATE_RUNNING, STACK_A), 30 * MS, 31 * MS);
    assert_int_equal(time_in(&trace, STATE_RUNNING, ANY_STACK), 100 * MS);
}

// As when a stop is refused for a while.
static void a_long_lack_of_samples_leaves_no_stack_even_if_the_kernel_is_seen(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(trace) trace;
    struct known_times nothing = {0};
    struct placement placement = {.sampler = {.period_ns = MS, .sees_kernel_time = true},
                                  .time = {.end_ns = 100 * MS},
                                  .seen = &thread,
                                  .known = &nothing};
    change(&thread, 0, SEEN_RUNNING);
    for (int64_t tick = 0; tick < 30; tick++)
        add_reading(&thread.samples, tick * MS, MS, STACK_A);
    trace_init(&trace);
    sampled_thread_place(&placement, &trace);
    assert_int_equal(time_in(&trace, STATE_RUNNING, STACK_A), 33 * MS);
}

static void uneven_gaps_alone_hide_nothing(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(trace) trace;
    change(&thread, 0, SEEN_RUNNING);
    for (int64_t tick = 0; tick < 100; tick++)
        add_reading(&thread.samples, tick * MS + tick % 2 * MS * 9 / 10, MS, STACK_A);
    build(&thread, NULL, 100 * MS, &trace);
    assert_int_equal(time_in(&trace, STATE_RUNNING, STACK_A), 100 * MS);
}

static void a_missed_sleep_borrows_only_from_one_of_like_length(void **state)
{
    static const int64_t lengths_us[] = {300, 4000, 300, 4000, 200000};
    SCOPED(sampled_thread) thread = {0};
    SCOPED(trace) trace;
    int64_t now_ns = 0;
    for (size_t i = 0; i < COUNT_OF(lengths_us); i++) {
        change(&thread, now_ns, SEEN_BLOCKED);
        if (i < 2)
            add_reading(&thread.sleeps, now_ns + 10, 10, i ? STACK_B : STACK_A);
        change(&thread, now_ns += lengths_us[i] * MICROSECOND_NS, SEEN_RUNNING);
        now_ns += 10;
    }
    build(&thread, NULL, now_ns, &trace);
    assert_int_equal(time_in(&trace, STATE_BLOCKED, STACK_A), 600 * MICROSECOND_NS);
    assert_int_equal(time_in(&trace, STATE_BLOCKED, STACK_B), 8 * MS);
    assert_int_equal(time_in(&trace, STATE_BLOCKED, 0), 200 * MS);
}

// An unread sleep comes five seconds before a loop of like ones, whose running stack is B.
static int64_t measure_lent_ns(stack_id stack_at_start)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(trace) trace;
    change(&thread, 0, SEEN_BLOCKED);
    change(&thread, MS / 2, SEEN_RUNNING);
    add_reading(&thread.samples, MS, MS, stack_at_start);
    for (int64_t at_ns = 5000 * MS; at_ns < 6000 * MS; at_ns += 10 * MS) {
        change(&thread, at_ns, SEEN_BLOCKED);
        add_reading(&thread.sleeps, at_ns + 10, 10, STACK_A);
        change(&thread, at_ns + MS / 2, SEEN_RUNNING);
        add_reading(&thread.samples, at_ns + MS, MS, STACK_B);
    }
    build(&thread, NULL, 6000 * MS, &trace);
    return MS / 2 - time_in(&trace, STATE_BLOCKED, 0);
}

static void a_missed_sleep_borrows_from_afar_only_amid_the_same_code(void **state)
{
    assert_int_equal(measure_lent_ns(STACK_B), MS / 2);
    assert_int_equal(measure_lent_ns(STACK_C), 0);
}

static void a_reading_during_which_the_thread_ran_is_discarded(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(trace) trace;
    change(&thread, 0, SEEN_BLOCKED);
    add_reading(&thread.sleeps, MS - 5, 10, STACK_A);
    change(&thread, MS, SEEN_RUNNING);
    build(&thread, NULL, 2 * MS, &trace);
    assert_int_equal(time_in(&trace, STATE_BLOCKED, 0), MS);
}

// The example in sampled_thread.h, at four times the length.
static void a_span_with_no_sample_takes_those_of_like_spans(void **state)
{
    const int64_t unit_ns = 4 * MS;
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    for (int64_t at_ns = 0; at_ns < 24 * unit_ns; at_ns += 8 * unit_ns) {
        VECTOR_PUSH(&known.spans,
                    (struct known_span){.start_ns = at_ns, .end_ns = at_ns + 4 * unit_ns});
        change(&thread, at_ns, SEEN_RUNNING);
        change(&thread, at_ns + 6 * unit_ns, SEEN_BLOCKED);
    }
    add_reading(&thread.samples, 3 * unit_ns / 2, 6 * unit_ns, STACK_A);
    add_reading(&thread.samples, 11 * unit_ns / 2, 6 * unit_ns, STACK_B);
    add_reading(&thread.sleeps, 29 * unit_ns / 2, 0, STACK_C);
    add_reading(&thread.samples, 37 * unit_ns / 2, 6 * unit_ns, STACK_D);
    build(&thread, &known, 24 * unit_ns, &trace);
    char found[25] = "";
    VECTOR_EACH (activity, &trace.activities)
        for (int64_t at_ns = activity->start_ns; at_ns < activity->end_ns; at_ns += unit_ns)
            found[at_ns / unit_ns] = "-PLNS"[activity->stack];
    assert_string_equal(found, "PPPPLLNNPPSSLLNNSSSSLLNN");
}

static void a_call_with_no_sample_has_its_own_stack(void **state)
{
    SCOPED(sampled_thread) thread = {0};
    SCOPED(known_times) known = {0};
    SCOPED(trace) trace;
    change(&thread, 0, SEEN_RUNNING);
    add_reading(&thread.samples, MS, MS, STACK_A);
    VECTOR_PUSH(&known.spans, (struct known_span){.end_ns = MS / 2, .call = STACK_B});
    build(&thread, &known, 2 * MS, &trace);
    assert_int_equal(time_in(&trace, STATE_RUNNING, STACK_B), MS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_in_the_kernel_is_not_spread_over_the_samples),
        cmocka_unit_test(a_long_lack_of_samples_leaves_no_stack_even_if_the_kernel_is_seen),
        cmocka_unit_test(uneven_gaps_alone_hide_nothing),
        cmocka_unit_test(a_missed_sleep_borrows_only_from_one_of_like_length),
        cmocka_unit_test(a_missed_sleep_borrows_from_afar_only_amid_the_same_code),
        cmocka_unit_test(a_reading_during_which_the_thread_ran_is_discarded),
        cmocka_unit_test(a_span_with_no_sample_takes_those_of_like_spans),
        cmocka_unit_test(a_call_with_no_sample_has_its_own_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

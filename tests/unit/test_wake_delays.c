#include "check.h"

#include "source/sample/wake_delays.h"

enum { MS = 1000000 };

static void add_sleep(struct wake_delays *delays, int64_t start_ms, int64_t end_ms)
{
    wake_delays_add(delays, RECORDED_BLOCKED, start_ms * MS);
    wake_delays_add(delays, RECORDED_RUNNING, end_ms * MS);
}

static void what_pre_emption_does_not_explain_is_shared_among_the_sleeps(void **state)
{
    (void)state;
    struct wake_delays delays = {0};
    add_sleep(&delays, 0, 10);
    wake_delays_add(&delays, RECORDED_RUNNABLE, 11 * MS);
    wake_delays_add(&delays, RECORDED_RUNNING, 12 * MS);
    add_sleep(&delays, 13, 20);
    wake_delays_share(&delays, 5 * MS);
    const int64_t wanted_ms[] = {0, 2, 0, 0, 0, 2};
    for (size_t i = 0; i < delays.held.count; i++)
        assert_int_equal(delays.held.items[i].delay_ns, wanted_ms[i] * MS);
    VECTOR_FREE(&delays.held);
}

static void no_thread_wakes_before_it_was_last_seen_asleep(void **state)
{
    (void)state;
    struct wake_delays delays = {.seen_asleep_ns = 9 * MS};
    add_sleep(&delays, 0, 10);
    add_sleep(&delays, 11, 20);
    wake_delays_share(&delays, 6 * MS);
    assert_int_equal(delays.held.items[1].delay_ns, MS - 1);
    assert_int_equal(delays.held.items[3].delay_ns, 5 * MS + 1);
    VECTOR_FREE(&delays.held);
}

static void a_total_that_is_read_early_waits_for_its_wake_up(void **state)
{
    (void)state;
    struct wake_delays delays = {0};
    wake_delays_add(&delays, RECORDED_BLOCKED, 0);
    wake_delays_share(&delays, 3 * MS);
    delays.held.count = 0;
    wake_delays_add(&delays, RECORDED_RUNNING, 10 * MS);
    wake_delays_share(&delays, 0);
    assert_int_equal(delays.held.items[0].delay_ns, 3 * MS);
    assert_int_equal(delays.owed_ns, 0);
    VECTOR_FREE(&delays.held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_pre_emption_does_not_explain_is_shared_among_the_sleeps),
        cmocka_unit_test(no_thread_wakes_before_it_was_last_seen_asleep),
        cmocka_unit_test(a_total_that_is_read_early_waits_for_its_wake_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

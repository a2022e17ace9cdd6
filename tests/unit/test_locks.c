#include "analysis/host/deadlocks.h"
#include "analysis/host/locks.h"
#include "base/clock.h"
#include "sketch.h"

static void add_wait(struct trace *trace, int64_t tid, uint64_t address, const char *holder_stack,
                     int64_t start_ns, int64_t end_ns)
{
    uint32_t holder = holder_stack ? sketch_thread(trace, 1) : NO_ROW;
    VECTOR_PUSH(&trace->lock_waits,
                (struct lock_wait){start_ns, end_ns, address, sketch_thread(trace, tid), holder,
                                   sketch_stack(trace, "serve;take"),
                                   sketch_stack(trace, holder_stack ? holder_stack : ""),
                                   LOCK_MUTEX, holder_stack ? STATE_BLOCKED : STATE_UNKNOWN});
}

static struct trace make_convoy(void)
{
    struct trace trace = sketch_new();
    add_wait(&trace, 2, 0x10, "serve;flush", 0, 100);
    add_wait(&trace, 3, 0x10, "serve;flush", 50, 120);
    add_wait(&trace, 3, 0x10, NULL, 200, 230);
    add_wait(&trace, 4, 0x20, "serve;other", 0, 10);
    trace_finish(&trace);
    return trace;
}

static void waits_are_added_up_by_holder_and_an_unknown_holder_is_null(void **state)
{
    SCOPED(trace) trace = make_convoy();
    SCOPED(table) table = {0};
    sketch_view(&trace, "locks", &table);
    assert_int_equal(table_row_count(&table), 3);
    assert_int_equal(sketch_cell(&table, 0, "time_ns").integer, 170);
    assert_string_equal(sketch_stack_text(&trace, sketch_cell(&table, 0, "holder_stack").stack),
                        "serve;flush");
    assert_int_equal(sketch_cell(&table, 1, "holder_stack").type, CELL_NULL);
    assert_int_equal(table.warnings.count, 1);
}

static void the_convoy_is_the_lock_with_the_most_waiting(void **state)
{
    SCOPED(trace) trace = make_convoy();
    struct convoy convoy;
    assert_true(locks_find_convoy(&trace, &convoy));
    assert_int_equal(convoy.address, 0x10);
    assert_int_equal(convoy.waiter_count, 2);
    assert_int_equal(convoy.waiting_ns, 200);
    assert_int_equal(convoy.contended_ns, 150);
    assert_int_equal(convoy.holder_ns, 170);
}

// Times are in milliseconds. Each lock has a stack of its own, and a holder of 0 is unknown.
static struct lock_wait *stall(struct trace *trace, int64_t tid, uint64_t lock, int64_t holder,
                               int64_t start, int64_t end)
{
    const struct activity *wait =
        sketch_activity(trace, sketch_thread(trace, tid), lock % 2 ? "odd" : "even", "futex",
                        start * MILLISECOND_NS, end * MILLISECOND_NS);
    VECTOR_PUSH(&trace->lock_waits,
                (struct lock_wait){.start_ns = wait->start_ns,
                                   .end_ns = wait->end_ns,
                                   .address = lock,
                                   .thread = wait->thread,
                                   .holder = holder ? sketch_thread(trace, holder) : NO_ROW,
                                   .stack = wait->stack});
    return VECTOR_LAST(&trace->lock_waits);
}

// The first one; zeroed if there is none.
static struct deadlock find_deadlock(struct trace *trace)
{
    SCOPED(deadlocks) deadlocks = {0};
    trace_finish(trace);
    deadlocks_find(trace, &deadlocks);
    assert_true(deadlocks.found.count <= 1);
    return deadlocks.found.count ? deadlocks.found.items[0] : (struct deadlock){0};
}

static void a_cycle_is_a_deadlock_and_those_behind_it_are_no_convoy(void **state)
{
    SCOPED(trace) trace = sketch_new();
    stall(&trace, 4, 1, 2, 50, 1000);
    stall(&trace, 1, 1, 2, 100, 1000);
    stall(&trace, 2, 2, 3, 200, 1000);
    stall(&trace, 3, 3, 1, 300, 1000);
    struct deadlock found = find_deadlock(&trace);
    assert_true(found.sides.count == 3 && !found.is_suspected);
    assert_int_equal(found.time.end_ns - found.time.start_ns, 700 * MILLISECOND_NS);
    assert_false(locks_find_convoy(&trace, &(struct convoy){0}));
}

static void waits_in_turn_brief_ones_and_those_for_one_lock_are_no_deadlock(void **state)
{
    SCOPED(trace) trace = sketch_new();
    stall(&trace, 1, 1, 2, 0, 520);
    stall(&trace, 2, 2, 1, 500, 1000);
    for (int64_t start = 0; start < 1000; start += 10) {
        stall(&trace, 3, 3, 4, start, start + 9);
        stall(&trace, 4, 4, 3, start, start + 9);
    }
    stall(&trace, 5, 5, 6, 0, 1000);
    stall(&trace, 6, 5, 5, 0, 1000);
    assert_int_equal(find_deadlock(&trace).sides.count, 0);
}

static void the_gil_can_be_a_side_though_its_waiter_keeps_waking(void **state)
{
    SCOPED(trace) trace = sketch_new();
    stall(&trace, 1, 1, 2, 0, 1000);
    for (int64_t start = 0; start < 1000; start += 6)
        stall(&trace, 2, 2, 1, start, start + 5)->kind = LOCK_GIL;
    assert_int_equal(find_deadlock(&trace).sides.count, 2);
}

static void unknown_holders_are_suspect_only_if_nothing_runs_until_the_end(void **state)
{
    enum { STUCK, HOLDER_RUNS, GOES_ON, ONE_LOCK, PARKED_POOL, CASE_COUNT };
    for (int kind = 0; kind < CASE_COUNT; kind++) {
        SCOPED(trace) trace = sketch_new();
        stall(&trace, 2, 1, 0, 0, 1000);
        stall(&trace, 3, kind == ONE_LOCK ? 1 : kind == PARKED_POOL ? 3 : 2, 0, 0, 1000);
        sketch_activity(&trace, sketch_thread(&trace, 1), "main",
                        kind == HOLDER_RUNS ? NULL : "pause", 0,
                        (kind == GOES_ON ? 2 : 1) * SECOND_NS);
        struct deadlock found = find_deadlock(&trace);
        assert_int_equal(found.sides.count, kind == STUCK ? 2 : 0);
        assert_int_equal(found.is_suspected, kind == STUCK);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_are_added_up_by_holder_and_an_unknown_holder_is_null),
        cmocka_unit_test(the_convoy_is_the_lock_with_the_most_waiting),
        cmocka_unit_test(a_cycle_is_a_deadlock_and_those_behind_it_are_no_convoy),
        cmocka_unit_test(waits_in_turn_brief_ones_and_those_for_one_lock_are_no_deadlock),
        cmocka_unit_test(the_gil_can_be_a_side_though_its_waiter_keeps_waking),
        cmocka_unit_test(unknown_holders_are_suspect_only_if_nothing_runs_until_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

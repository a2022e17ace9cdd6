#include "render/html/host_lanes.h"
#include "sketch.h"

static void overlapping_slices_take_the_first_free_row(void **state)
{
    SCOPED(trace) trace = sketch_new();
    SCOPED(lanes) lanes = {&trace, LANES_MOST_SLICES};
    lane_id lane = lanes_add(&lanes, (struct lane){0});
    for (int64_t start_ns = 0; start_ns < 1000; start_ns += 10)
        lanes_place(&lanes, lane, (struct slice){start_ns, start_ns + 15});
    assert_int_equal(lanes.lanes.items[0].rows.count, 2);
    assert_int_equal(lanes.resolution_ns, 0);
}

static void merging_keeps_the_count_the_time_and_every_long_slice(void **state)
{
    enum { MOST = 100, ADDED = 10000, LONG_EVERY = 1000, LONG_NS = 100000 };
    SCOPED(trace) trace = sketch_new();
    trace.end_ns = 2000000;
    SCOPED(lanes) lanes = {&trace, MOST};
    lane_id lane = lanes_add(&lanes, (struct lane){0});
    int64_t at_ns = 0, time_ns = 0, count = 0, long_count = 0;
    for (int i = 0; i < ADDED; i++) {
        int64_t length_ns = i % LONG_EVERY ? 1 + i % 7 : LONG_NS;
        lanes_place(&lanes, lane, (struct slice){at_ns, at_ns + length_ns});
        assert_true(lanes.slice_count <= MOST);
        at_ns += length_ns + 3;
        time_ns += length_ns;
    }
    VECTOR_EACH (slice, &lanes.lanes.items[0].rows.items[0]) {
        int64_t length_ns = slice->end_ns - slice->start_ns;
        assert_true(!slice->merged || length_ns <= lanes.resolution_ns);
        count += slice->merged + 1;
        long_count += length_ns == LONG_NS;
        time_ns -= length_ns - slice->vacant_ns;
    }
    assert_int_equal(count, ADDED);
    assert_int_equal(long_count, ADDED / LONG_EVERY);
    assert_int_equal(time_ns, 0);
}

static void more_lanes_than_the_limit_each_keep_a_slice(void **state)
{
    SCOPED(trace) trace = sketch_new();
    trace.end_ns = INT64_MAX;
    SCOPED(lanes) lanes = {&trace, 8};
    for (int i = 0; i < 100; i++)
        lanes_place(&lanes, lanes_add(&lanes, (struct lane){0}), (struct slice){0, 5});
    assert_int_equal(lanes.slice_count, 100);
}

static const slice_row *thread_row(const struct lanes *lanes, enum thread_lane kind, size_t row)
{
    return &lanes->lanes.items[host_lane(0, kind) - 1].rows.items[row];
}

static void a_frame_that_stays_on_the_stack_is_one_slice(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t thread = sketch_thread(&trace, 1);
    sketch_activity(&trace, thread, "main;load", "read", 100, 110);
    sketch_activity(&trace, thread, "main;work;inner", NULL, 110, 130);
    sketch_activity(&trace, thread, "main;work", NULL, 130, 160);
    trace_finish(&trace);
    SCOPED(lanes) lanes = {&trace, LANES_MOST_SLICES};
    host_lanes_fill(&lanes);
    assert_int_equal(thread_row(&lanes, LANE_STATE, 0)->count, 2);
    assert_int_equal(thread_row(&lanes, LANE_SAMPLES, 0)->count, 1);
    const struct slice *work = &thread_row(&lanes, LANE_SAMPLES, 1)->items[1];
    assert_string_equal(sketch_stack_text(&trace, work->stack), "main;work");
    assert_int_equal(work->start_ns, 110);
    assert_int_equal(work->end_ns, 160);
}

static void steps_are_one_unit_each_under_their_source_lines(void **state)
{
    SCOPED(trace) trace = sketch_new();
    trace.abilities |= TRACE_HAS_STEPS;
    uint32_t thread = sketch_thread(&trace, 1);
    for (uint32_t i = 0; i < 5; i++) {
        struct frame frame = {.file = trace_intern(&trace, "loop.c"), .line = 7 + i / 3};
        VECTOR_PUSH(&trace.steps,
                    (struct step){i, thread, stacks_intern_frame(trace.stacks, frame)});
    }
    SCOPED(lanes) lanes = {&trace, LANES_MOST_SLICES};
    host_lanes_fill(&lanes);
    const struct slice *line = &thread_row(&lanes, LANE_STEPS, 0)->items[1];
    assert_string_equal(trace_text(&trace, line->name), "loop.c:8");
    assert_int_equal(line->start_ns, 3);
    assert_int_equal(line->end_ns, 5);
    assert_int_equal(thread_row(&lanes, LANE_STEPS, 1)->count, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_slices_take_the_first_free_row),
        cmocka_unit_test(merging_keeps_the_count_the_time_and_every_long_slice),
        cmocka_unit_test(more_lanes_than_the_limit_each_keep_a_slice),
        cmocka_unit_test(a_frame_that_stays_on_the_stack_is_one_slice),
        cmocka_unit_test(steps_are_one_unit_each_under_their_source_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "passes/samples/lock_holders.h"
#include "sketch.h"

enum { HOLDER, WAITER, LOCK = 0x10, OTHER_LOCK = 0x20 };
enum { OUTSIDE = 1, BRIEF_WORK, LONG_WORK };

struct scene {
    struct trace trace;
    sampled_thread_list threads;
    owner_reading_list readings;
};

static void scene_deinit(struct scene *scene)
{
    trace_deinit(&scene->trace);
    sampled_thread_deinit(scene->threads.items);
    VECTOR_FREE(&scene->threads);
    VECTOR_FREE(&scene->readings);
}

// The holder's activities, from its nearest samples, always say OUTSIDE.
static struct scene make_scene(void)
{
    struct scene scene = {sketch_new()};
    sketch_thread(&scene.trace, 1);
    sketch_thread(&scene.trace, 2);
    VECTOR_PUSH(&scene.trace.activities,
                (struct activity){0, INT64_MAX, 1, HOLDER, OUTSIDE, .state = STATE_RUNNING});
    scene.trace.threads.items[HOLDER].activities.count = 1;
    VECTOR_EXTEND(&scene.threads, 1);
    return scene;
}

static void add_sample(struct scene *scene, int64_t time_ns, stack_id stack)
{
    VECTOR_PUSH(&scene->threads.items[HOLDER].samples,
                (struct stack_reading){time_ns, .stack = stack});
}

static void add_hold(struct scene *scene, uint64_t lock, int64_t start_ns, int64_t length_ns)
{
    VECTOR_PUSH(&scene->trace.lock_waits,
                (struct lock_wait){start_ns, start_ns + length_ns, lock, WAITER});
    VECTOR_PUSH(&scene->readings, (struct owner_reading){{start_ns + length_ns - 5, lock}, HOLDER});
}

static void a_hold_takes_its_own_sample_or_that_of_a_like_hold_of_its_lock(void **state)
{
    SCOPED(scene) scene = make_scene();
    add_hold(&scene, LOCK, 1000, 100);
    add_hold(&scene, LOCK, 2000, 100);
    add_sample(&scene, 1999, OUTSIDE);
    add_sample(&scene, 2090, BRIEF_WORK);
    add_sample(&scene, 2096, OUTSIDE);
    add_hold(&scene, LOCK, 3000, 5000);
    add_sample(&scene, 7000, LONG_WORK);
    add_hold(&scene, LOCK, 9000, 140);
    add_hold(&scene, LOCK, 10000, 800);
    add_hold(&scene, OTHER_LOCK, 11000, 100);
    owner_readings_describe(&scene.readings, &scene.trace);
    owner_readings_prefer_holds(&scene.readings, &scene.trace, &scene.threads);
    const stack_id expected[] = {BRIEF_WORK, BRIEF_WORK, LONG_WORK, BRIEF_WORK, OUTSIDE, OUTSIDE};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(scene.readings.items[i].stack, expected[i]);
}

static void the_time_between_two_waits_is_no_hold(void **state)
{
    SCOPED(scene) scene = make_scene();
    add_hold(&scene, LOCK, 1000, 100);
    add_hold(&scene, LOCK, 1200, 100);
    scene.readings.items[0].at.time_ns = 1150;
    add_sample(&scene, 1140, BRIEF_WORK);
    owner_readings_describe(&scene.readings, &scene.trace);
    owner_readings_prefer_holds(&scene.readings, &scene.trace, &scene.threads);
    VECTOR_EACH (reading, &scene.readings)
        assert_int_equal(reading->stack, OUTSIDE);
}

static void no_thread_is_given_anothers_stack_or_waits_for_itself(void **state)
{
    SCOPED(scene) scene = make_scene();
    add_hold(&scene, LOCK, 1000, 100);
    add_sample(&scene, 1050, BRIEF_WORK);
    add_hold(&scene, LOCK, 2000, 100);
    scene.readings.items[1].owner = WAITER;
    VECTOR_PUSH(&scene.trace.activities,
                (struct activity){0, INT64_MAX, 1, WAITER, LONG_WORK, .state = STATE_RUNNING});
    scene.trace.threads.items[WAITER].activities = (struct row_range){1, 1};
    VECTOR_EXTEND(&scene.threads, 2);
    owner_readings_describe(&scene.readings, &scene.trace);
    owner_readings_prefer_holds(&scene.readings, &scene.trace, &scene.threads);
    assert_int_equal(scene.readings.items[1].stack, LONG_WORK);
    lock_holders_assign(&scene.trace, &scene.readings, 1000);
    assert_int_equal(scene.trace.lock_waits.count, 2);
    VECTOR_EACH (wait, &scene.trace.lock_waits)
        assert_int_equal(wait->holder, HOLDER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hold_takes_its_own_sample_or_that_of_a_like_hold_of_its_lock),
        cmocka_unit_test(no_thread_is_given_anothers_stack_or_waits_for_itself),
        cmocka_unit_test(the_time_between_two_waits_is_no_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

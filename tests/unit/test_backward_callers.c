#include "passes/backward_callers.h"
#include "sketch.h"

#define BACKWARD "torch::autograd::backward;"
#define WORKER "torch::autograd::Engine::thread_init;"

enum { MAIN = 1, OTHER, AUTOGRAD };

static void add_call(struct trace *trace, int64_t tid, int64_t time_ns, const char *functions)
{
    stack_id stack = sketch_stack(trace, functions);
    sketch_call(trace, sketch_thread(trace, tid), "launch", time_ns, time_ns + 1, 0)->stack = stack;
}

static void add_gradient(struct trace *trace, int64_t time_ns)
{
    add_call(trace, AUTOGRAD, time_ns, "clone;" WORKER "apply");
}

// `caller` is what is to come before the worker's frames.
static void assert_under(const struct trace *trace, size_t call, const char *caller)
{
    AUTO_FREE char *wanted = memory_format("%s;" WORKER "apply", caller);
    assert_string_equal(sketch_stack_text(trace, trace->spans.items[call].stack), wanted);
}

static void a_launch_goes_under_the_call_that_was_waiting_at_that_time(void **state)
{
    SCOPED(trace) trace = sketch_new();
    add_gradient(&trace, 20);
    add_gradient(&trace, 40);
    add_gradient(&trace, 60);
    add_call(&trace, MAIN, 10, "main;critic;" BACKWARD "ones_like");
    add_call(&trace, MAIN, 30, "main;generator;" BACKWARD "ones_like");
    add_call(&trace, OTHER, 35, "pin_memory");
    add_call(&trace, MAIN, 50, "main;forward");
    backward_callers_join(&trace);
    assert_under(&trace, 0, "main;critic");
    assert_under(&trace, 1, "main;generator");
    assert_under(&trace, 2, "clone");
}

static void nothing_is_guessed_while_two_threads_wait(void **state)
{
    SCOPED(trace) trace = sketch_new();
    add_gradient(&trace, 30);
    add_gradient(&trace, 50);
    add_call(&trace, MAIN, 10, "left;" BACKWARD "ones_like");
    add_call(&trace, OTHER, 20, "right;" BACKWARD "ones_like");
    add_call(&trace, MAIN, 40, "left;step");
    backward_callers_join(&trace);
    assert_under(&trace, 0, "clone");
    assert_under(&trace, 1, "right");
}

static void a_sleep_shows_the_caller_unless_its_stack_was_borrowed(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t thread = sketch_thread(&trace, MAIN);
    add_gradient(&trace, 15);
    add_gradient(&trace, 35);
    sketch_activity(&trace, thread, "main;" BACKWARD "wait", "futex", 10, 20)->samples = 0;
    sketch_activity(&trace, thread, "main;" BACKWARD "wait", "futex", 30, 40);
    backward_callers_join(&trace);
    assert_under(&trace, 0, "clone");
    assert_under(&trace, 1, "main");
}

static void a_workers_samples_go_along_unless_it_is_parked(void **state)
{
    SCOPED(trace) trace = sketch_new();
    const char *parked = "clone;" WORKER "torch::autograd::ReadyQueue::pop";
    uint32_t thread = sketch_thread(&trace, AUTOGRAD);
    add_call(&trace, MAIN, 10, "main;" BACKWARD "ones_like");
    sketch_activity(&trace, thread, "clone;" WORKER "apply", NULL, 20, 30);
    sketch_activity(&trace, thread, parked, "futex", 30, 90);
    backward_callers_join(&trace);
    const struct activity *activities = trace.activities.items;
    assert_string_equal(sketch_stack_text(&trace, activities[0].stack), "main;" WORKER "apply");
    assert_string_equal(sketch_stack_text(&trace, activities[1].stack), parked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_goes_under_the_call_that_was_waiting_at_that_time),
        cmocka_unit_test(nothing_is_guessed_while_two_threads_wait),
        cmocka_unit_test(a_sleep_shows_the_caller_unless_its_stack_was_borrowed),
        cmocka_unit_test(a_workers_samples_go_along_unless_it_is_parked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "analysis/path/critical_path.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "sketch.h"

#include <inttypes.h>

#define US MICROSECOND_NS
#define MS MILLISECOND_NS

// Finishes the trace, and compares its path with "t1 0-10, launch latency 10-20, gemm 20-90".
static void assert_path(struct trace *trace, int64_t unit_ns, const char *expected)
{
    trace_finish(trace);
    VECTOR_EACH (thread, &trace->threads)
        thread->name = trace_intern_format(trace, "t%" PRId64, thread->tid);
    AUTO_VECTOR segment_list path = {0};
    critical_path_find(trace, &path);
    SCOPED(buffer) text = {0};
    VECTOR_EACH (segment, &path) {
        int64_t start_ns = segment->start_ns;
        while (segment < VECTOR_LAST(&path) && segment[1].kind == SEGMENT_HOST &&
               segment->kind == SEGMENT_HOST && segment[1].row == segment->row)
            segment++;
        buffer_format(&text, "%s%s %" PRId64 "-%" PRId64, text.size ? ", " : "",
                      trace_text(trace, segment_name(trace, segment)), start_ns / unit_ns,
                      segment->end_ns / unit_ns);
    }
    assert_string_equal(buffer_text(&text), expected);
}

static void work_that_nothing_waits_for_is_not_on_the_path(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t thread = sketch_thread(&trace, 1);
    sketch_span(&trace, thread, SPAN_OPERATOR, "work", 0, 100);
    sketch_call(&trace, thread, "launch", 10, 15, 1);
    sketch_kernel(&trace, sketch_stream(&trace, 0, 7), "hidden", 20, 50, 1);
    sketch_call(&trace, thread, "cudaDeviceSynchronize", 60, 61, 2);
    assert_path(&trace, 1, "t1 0-100");
}

static void a_blocking_read_is_charged_to_the_kernels_before_it(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t thread = sketch_thread(&trace, 1), stream = sketch_stream(&trace, 0, 7);
    sketch_span(&trace, thread, SPAN_OPERATOR, "work", 0, 120);
    sketch_call(&trace, thread, "launch", 10, 15, 1);
    sketch_call(&trace, thread, "read", 16, 110, 2)->flags = SPAN_IS_BLOCKING;
    sketch_kernel(&trace, stream, "gemm", 20, 90, 1);
    sketch_kernel(&trace, stream, "copy", 92, 100, 2);
    assert_path(&trace, 1,
                "t1 0-10, launch latency 10-20, gemm 20-90, gap between queued operations 90-92, "
                "copy 92-100, t1 100-120");
}

static void the_path_crosses_streams_by_stated_and_inferred_dependencies(void **state)
{
    for (int is_stated = 0; is_stated < 2; is_stated++) {
        SCOPED(trace) trace = sketch_new();
        uint32_t thread = sketch_thread(&trace, 1);
        sketch_call(&trace, thread, "launch", 0, 5 * US, 1);
        sketch_call(&trace, thread, "launch", 10 * US, 15 * US, 2);
        sketch_kernel(&trace, sketch_stream(&trace, 0, 7), "producer", 8 * US, 500 * US, 1);
        sketch_kernel(&trace, sketch_stream(&trace, 0, 8), "consumer", 502 * US, 600 * US, 2);
        if (is_stated)
            VECTOR_PUSH(&trace.waits,
                        (struct wait){2, 1, NO_ROW, NO_ROW, WAITER_OPERATION, AWAITED_OPERATION});
        AUTO_FREE char *expected = memory_format(
            "launch latency 0-8, producer 8-500, %s dependency 500-502, consumer 502-600",
            is_stated ? "event" : "inferred");
        assert_path(&trace, US, expected);
    }
}

static int64_t inferred_ns_of(const struct trace *trace, const char *name)
{
    SCOPED(table) table = {0};
    sketch_view(trace, "critical-path", &table);
    size_t row = 0;
    while (strcmp(trace_text(trace, sketch_cell(&table, row, "name").text), name) != 0)
        assert_true(++row < table_row_count(&table));
    int64_t inferred_ns = sketch_cell(&table, row, "inferred_ns").integer;
    assert_int_equal(sketch_cell(&table, row, "inferred").integer, inferred_ns > 0);
    return inferred_ns;
}

static void only_rows_that_an_inferred_edge_led_to_are_marked(void **state)
{
    for (int is_stated = 0; is_stated < 2; is_stated++) {
        SCOPED(trace) trace = sketch_new();
        uint32_t thread = sketch_thread(&trace, 1), stream = sketch_stream(&trace, 0, 7);
        sketch_call(&trace, thread, "launch", 0, 5, 1);
        sketch_call(&trace, thread, "launch", 5, 10, 2);
        sketch_call(&trace, thread, "cudaStreamSynchronize", 10, 110, 3);
        sketch_kernel(&trace, stream, "first", 8, 50, 1);
        sketch_kernel(&trace, stream, "awaited", 50, 100, 2);
        if (is_stated)
            VECTOR_PUSH(&trace.waits, (struct wait){.correlation = 3,
                                                    .place = stream,
                                                    .waiter_kind = WAITER_HOST,
                                                    .awaited_kind = AWAITED_STREAM});
        trace_finish(&trace);
        assert_int_equal(inferred_ns_of(&trace, "awaited"), is_stated ? 0 : 50);
        assert_int_equal(inferred_ns_of(&trace, "first"), 0);
    }
}

static void every_kernel_of_a_graph_can_be_on_the_path(void **state)
{
    SCOPED(trace) trace = sketch_new();
    sketch_call(&trace, sketch_thread(&trace, 1), "cudaGraphLaunch", 0, 5 * US, 1);
    sketch_kernel(&trace, sketch_stream(&trace, 0, 7), "root", 10 * US, 100 * US, 1);
    sketch_kernel(&trace, sketch_stream(&trace, 0, 8), "branch", 100 * US, 300 * US, 1);
    sketch_kernel(&trace, sketch_stream(&trace, 0, 7), "join", 300 * US, 400 * US, 1);
    assert_path(&trace, US, "launch latency 0-10, root 10-100, branch 100-300, join 300-400");
}

static void the_path_follows_the_autograd_thread_and_comes_back(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t leader = sketch_thread(&trace, 1), autograd = sketch_thread(&trace, 2);
    uint32_t stream = sketch_stream(&trace, 0, 7);
    sketch_span(&trace, sketch_thread(&trace, 3), SPAN_PYTHON, "threading.py(1): wait", 0, 900);
    sketch_span(&trace, leader, SPAN_ANNOTATION, "step", 0, 100);
    sketch_call(&trace, leader, "forward", 0, 20, 1);
    sketch_call(&trace, autograd, "backward", 25, 40, 2);
    sketch_call(&trace, autograd, "backward", 45, 70, 3);
    sketch_call(&trace, leader, "optimize", 80, 95, 4);
    sketch_kernel(&trace, stream, "small", 21, 22, 1);
    sketch_kernel(&trace, stream, "small", 41, 42, 2);
    assert_path(&trace, 1, "t1 0-25, t2 25-70, t1 70-100");
}

static void a_join_leads_to_the_thread_that_was_joined(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t leader = sketch_thread(&trace, 1);
    sketch_activity(&trace, leader, "main;prepare", NULL, 0, 200 * MS);
    sketch_activity(&trace, leader, "main;pthread_join", "futex", 200 * MS, 900 * MS);
    sketch_activity(&trace, leader, "main;print", NULL, 900 * MS, 950 * MS);
    sketch_activity(&trace, sketch_thread(&trace, 2), "quick", NULL, 100 * MS, 400 * MS);
    sketch_activity(&trace, sketch_thread(&trace, 3), "slow", NULL, 100 * MS, 900 * MS);
    assert_path(&trace, MS, "t1 0-100, t3 100-900, t1 900-950");
    assert_int_equal(inferred_ns_of(&trace, "slow"), 800 * MS);
    assert_int_equal(inferred_ns_of(&trace, "prepare"), 0);
}

static void one_wait_of_a_shell_leads_through_each_of_its_children(void **state)
{
    SCOPED(trace) trace = sketch_new();
    sketch_activity(&trace, sketch_thread(&trace, 1), "shell", "wait4", 0, 900 * MS);
    for (int64_t pid = 2; pid <= 3; pid++) {
        uint32_t child = trace_add_thread(&trace, trace_add_process(&trace, pid, 0), pid, 0);
        sketch_activity(&trace, child, "main", NULL, (pid * 450 - 898) * MS,
                        (pid * 450 - 450) * MS);
    }
    assert_path(&trace, MS, "t1 0-2, t2 2-452, t3 452-900");
}

static void a_launch_that_outlasts_its_long_kernel_waited_for_it(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t thread = sketch_thread(&trace, 1), stream = sketch_stream(&trace, 0, 7);
    sketch_call(&trace, thread, "launch", 0, 9 * US, 1);
    sketch_call(&trace, thread, "launch", 10 * US, 900 * US, 2);
    sketch_kernel(&trace, stream, "tiny", 6 * US, 8 * US, 1);
    sketch_kernel(&trace, stream, "long", 16 * US, 890 * US, 2);
    assert_path(&trace, US, "t1 0-10, launch latency 10-16, long 16-890, t1 890-900");
}

static void a_runtimes_own_workers_are_never_the_path(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t leader = sketch_thread(&trace, 1);
    sketch_activity(&trace, leader, "main", NULL, 0, 20 * MS);
    sketch_activity(&trace, leader, "main;clFinish", "futex", 20 * MS, 100 * MS);
    sketch_activity(&trace, sketch_thread(&trace, 2), "worker", NULL, 0, 100 * MS);
    sketch_call(&trace, leader, "clEnqueueNDRangeKernel", 10 * MS, 11 * MS, 1);
    sketch_call(&trace, leader, "clFinish", 20 * MS, 100 * MS, 2);
    sketch_kernel(&trace, sketch_stream(&trace, 0, 1), "relax", 12 * MS, 99 * MS, 1);
    assert_path(&trace, MS, "t1 0-10, launch latency 10-12, relax 12-99, t1 99-100");
}

static void a_very_long_chain_needs_no_deep_stack(void **state)
{
    enum { KERNELS = 300000 };
    SCOPED(trace) trace = sketch_new();
    uint32_t stream = sketch_stream(&trace, 0, 7);
    for (int64_t i = 0; i < KERNELS; i++)
        sketch_kernel(&trace, stream, "link", 10 * i, 10 * i + 9, 0);
    trace_finish(&trace);
    SCOPED(table) table = {0};
    sketch_view(&trace, "critical-path", &table);
    assert_int_equal(sketch_cell(&table, 0, "time_ns").integer, 9 * KERNELS);
    assert_int_equal(sketch_cell(&table, 1, "time_ns").integer, KERNELS - 1);
}

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

static void add_nonsense(struct trace *trace)
{
    static const char *const calls[] = {"launch", "cudaDeviceSynchronize", "cudaMemcpy"};
    int64_t start_ns = below(50) * US, end_ns = start_ns + below(30) * US;
    uint32_t thread = sketch_thread(trace, 1 + below(3)),
             stream = sketch_stream(trace, below(2), below(2));
    sketch_call(trace, thread, calls[below(3)], start_ns, end_ns, below(12))->flags =
        below(2) ? SPAN_IS_BLOCKING : 0;
    start_ns = below(70) * US;
    sketch_kernel(trace, stream, "kernel", start_ns, start_ns + below(9) * US, below(12));
    VECTOR_PUSH(&trace->waits, (struct wait){below(12), below(12), stream, below(2) ? 0 : NO_ROW,
                                             (uint8_t)below(3), (uint8_t)below(4)});
    VECTOR_PUSH(&trace->lock_waits,
                (struct lock_wait){start_ns, start_ns + below(9) * US, 1, thread,
                                   below((uint32_t)trace->threads.count)});
}

static void contradictory_traces_still_give_rows_that_add_up(void **state)
{
    for (uint32_t turn = 0; turn < 2000; turn++) {
        SCOPED(trace) trace = sketch_new();
        for (uint32_t i = 0; i <= turn % 20; i++)
            add_nonsense(&trace);
        trace_finish(&trace);
        AUTO_VECTOR segment_list path = {0};
        critical_path_find(&trace, &path);
        int64_t length_ns = 0;
        VECTOR_EACH (segment, &path) {
            assert_int_equal(segment->start_ns, path.items->start_ns + length_ns);
            length_ns += segment->end_ns - segment->start_ns;
        }
        SCOPED(table) table = {0};
        sketch_view(&trace, "critical-path", &table);
        for (size_t row = 0; row < table_row_count(&table); row++)
            length_ns -= sketch_cell(&table, row, "time_ns").integer;
        assert_int_equal(length_ns, 0);
    }
}

// A main thread that waits from 10 to 100 ms, and a worker that is awake in between two waits.
static struct trace sketch_hand_over(const char *syscall, int64_t start_ms, int64_t end_ms)
{
    struct trace trace = sketch_new();
    uint32_t main_thread = sketch_thread(&trace, 1), worker = sketch_thread(&trace, 2);
    sketch_activity(&trace, main_thread, "main", NULL, 0, 10 * MS);
    sketch_activity(&trace, main_thread, "main;await", syscall, 10 * MS, 100 * MS);
    sketch_activity(&trace, main_thread, "main", NULL, 100 * MS, 200 * MS);
    sketch_activity(&trace, worker, "worker;next", "futex", 0, start_ms * MS);
    sketch_activity(&trace, worker, "worker;job", NULL, start_ms * MS, end_ms * MS);
    sketch_activity(&trace, worker, "worker;next", "futex", end_ms * MS, 200 * MS);
    return trace;
}

static void the_path_follows_a_thread_that_stops_as_the_waiter_goes_on(void **state)
{
    SCOPED(trace) condition = sketch_hand_over("futex", 10, 101);
    SCOPED(trace) pipe_with_head_start = sketch_hand_over("read", 4, 100);
    assert_path(&condition, MS, "t1 0-10, t2 10-100, t1 100-200");
    assert_path(&pipe_with_head_start, MS, "t1 0-4, t2 4-100, t1 100-200");
}

static void a_thread_that_merely_runs_meanwhile_is_not_taken_for_the_waker(void **state)
{
    SCOPED(trace) sleep = sketch_hand_over("clock_nanosleep", 10, 100);
    SCOPED(trace) stops_early = sketch_hand_over("futex", 10, 60);
    SCOPED(trace) goes_on = sketch_hand_over("futex", 10, 150);
    SCOPED(trace) one_of_two = sketch_hand_over("futex", 95, 100);
    sketch_activity(&one_of_two, sketch_thread(&one_of_two, 3), "other", NULL, 40 * MS, 50 * MS);
    assert_path(&sleep, MS, "t1 0-200");
    assert_path(&stops_early, MS, "t1 0-200");
    assert_path(&goes_on, MS, "t1 0-200");
    assert_path(&one_of_two, MS, "t1 0-200");
}

// In each 100 ms the producer waits for 60 and works for 40. The consumer works for the first 30.
static struct trace sketch_pipeline(const char *producers_syscall)
{
    struct trace trace = sketch_new();
    uint32_t consumer = sketch_thread(&trace, 1), producer = sketch_thread(&trace, 2);
    for (int64_t at_ns = 0; at_ns < 300 * MS; at_ns += 100 * MS) {
        sketch_activity(&trace, consumer, "consume", NULL, at_ns, at_ns + 30 * MS);
        sketch_activity(&trace, consumer, "take", "futex", at_ns + 30 * MS, at_ns + 100 * MS);
        sketch_activity(&trace, producer, "fetch", producers_syscall, at_ns, at_ns + 60 * MS);
        sketch_activity(&trace, producer, "decode", NULL, at_ns + 60 * MS, at_ns + 100 * MS);
    }
    sketch_activity(&trace, consumer, "consume", NULL, 300 * MS, 330 * MS);
    return trace;
}

static void the_path_stays_on_a_steady_producer_through_its_own_sleeps(void **state)
{
    SCOPED(trace) sleeps = sketch_pipeline("clock_nanosleep");
    SCOPED(trace) waits = sketch_pipeline("futex");
    assert_path(&sleeps, MS, "t1 0-30, t2 30-300, t1 300-330");
    assert_path(&waits, MS,
                "t1 0-30, t2 30-100, t1 100-130, t2 130-200, t1 200-230, t2 230-300, t1 300-330");
}

static void a_timer_that_stops_near_every_waits_end_is_no_producer(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t server = sketch_thread(&trace, 1), timer = sketch_thread(&trace, 2);
    for (int64_t at_ns = 0; at_ns < 400 * MS; at_ns += 100 * MS) {
        sketch_activity(&trace, server, "listen", "read", at_ns, at_ns + 50 * MS);
        sketch_activity(&trace, server, "handle", NULL, at_ns + 50 * MS, at_ns + 100 * MS);
    }
    for (int64_t at_ns = 0; at_ns < 390 * MS; at_ns += 2 * MS) {
        sketch_activity(&trace, timer, "log", NULL, at_ns + 900 * US, at_ns + MS);
        sketch_activity(&trace, timer, "nap", "nanosleep", at_ns + MS, at_ns + 2900 * US);
    }
    trace_finish(&trace);
    AUTO_VECTOR segment_list path = {0};
    critical_path_find(&trace, &path);
    int64_t own_ns = 0;
    VECTOR_EACH (segment, &path)
        own_ns += segment->row == server ? segment->end_ns - segment->start_ns : 0;
    assert_true(own_ns >= 200 * MS);
}

static struct trace sketch_two_children(const char *longer_ones_syscall)
{
    struct trace trace = sketch_new();
    uint32_t shell = sketch_thread(&trace, 1);
    uint32_t shorter = trace_add_thread(&trace, trace_add_process(&trace, 2, 0), 2, 0);
    uint32_t longer = trace_add_thread(&trace, trace_add_process(&trace, 3, 0), 3, 0);
    sketch_activity(&trace, shell, "start", NULL, 0, 10 * MS);
    sketch_activity(&trace, shell, "wait", "wait4", 10 * MS, 100 * MS);
    sketch_activity(&trace, shell, "reap", NULL, 100 * MS, 101 * MS);
    sketch_activity(&trace, shell, "wait", "wait4", 101 * MS, 200 * MS);
    sketch_activity(&trace, shell, "reap", NULL, 200 * MS, 210 * MS);
    sketch_activity(&trace, shorter, "work", NULL, 10 * MS, 100 * MS);
    sketch_activity(&trace, longer, "work", longer_ones_syscall, 10 * MS, 200 * MS);
    return trace;
}

static void the_last_child_to_exit_has_the_whole_path_if_it_worked_all_along(void **state)
{
    SCOPED(trace) works = sketch_two_children(NULL);
    SCOPED(trace) sleeps = sketch_two_children("nanosleep");
    assert_path(&works, MS, "t1 0-10, t3 10-200, t1 200-210");
    assert_path(&sleeps, MS, "t1 0-10, t2 10-100, t1 100-101, t3 101-200, t1 200-210");
}

enum { STAGE_COUNT = 3, BLOCK_COUNT = 20, BLOCK_MS = 10 };

// t1 runs "t2 | t3 | t4". One stage sleeps for each block; the others work for 1 ms and then wait.
static struct trace sketch_stages(int slow_stage, bool are_alike)
{
    struct trace trace = sketch_new();
    int64_t end_ns = (int64_t)BLOCK_COUNT * BLOCK_MS * MS;
    uint32_t shell = sketch_thread(&trace, 1);
    sketch_activity(&trace, shell, "wait", "wait4", 0, end_ns + 5 * MS);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        uint32_t process = trace_add_process(&trace, 2 + stage, 0);
        uint32_t thread = trace_add_thread(&trace, process, 2 + stage, 0);
        const char *wait = stage == slow_stage  ? "nanosleep"
                           : stage < slow_stage ? "write"
                                                : "read";
        trace.processes.items[process].command_line =
            trace_intern_format(&trace, "stage %d", are_alike ? 0 : stage);
        for (int64_t at_ns = 0; at_ns < end_ns; at_ns += BLOCK_MS * MS) {
            sketch_activity(&trace, thread, "work", NULL, at_ns, at_ns + MS);
            sketch_activity(&trace, thread, wait, wait, at_ns + MS, at_ns + BLOCK_MS * MS);
        }
        sketch_activity(&trace, thread, "work", NULL, end_ns, end_ns + (1 + stage) * MS);
    }
    return trace;
}

static void the_waits_of_a_pipeline_lead_to_the_stage_that_sets_its_pace(void **state)
{
    for (int slow_stage = 0; slow_stage < STAGE_COUNT; slow_stage++) {
        SCOPED(trace) trace = sketch_stages(slow_stage, false);
        trace_finish(&trace);
        assert_int_equal(inferred_ns_of(&trace, "nanosleep"), BLOCK_COUNT * (BLOCK_MS - 1) * MS);
    }
}

static void the_child_of_a_subshell_writes_to_the_subshells_pipe(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t threads[4]; // The shell, the subshell, the stage after it, and the subshell's child.
    for (int i = 0; i < 4; i++) {
        threads[i] = trace_add_thread(&trace, trace_add_process(&trace, i + 1, 0), i + 1, 0);
        trace.processes.items[i].command_line = trace_intern_format(&trace, "command %d", i);
    }
    sketch_activity(&trace, threads[0], "wait", "wait4", 0, 400 * MS);
    sketch_activity(&trace, threads[0], "reap", NULL, 400 * MS, 401 * MS);
    sketch_activity(&trace, threads[0], "wait", "wait4", 401 * MS, 500 * MS);
    sketch_activity(&trace, threads[0], "reap", NULL, 500 * MS, 501 * MS);
    sketch_activity(&trace, threads[1], "wait", "wait4", 0, 400 * MS);
    sketch_activity(&trace, threads[2], "nanosleep", "nanosleep", 0, 500 * MS);
    sketch_activity(&trace, threads[3], "write", "write", 0, 399 * MS);
    trace_finish(&trace);
    assert_int_equal(inferred_ns_of(&trace, "nanosleep"), 498 * MS);
}

static void workers_that_run_one_command_are_no_pipeline(void **state)
{
    SCOPED(trace) trace = sketch_stages(0, true);
    assert_path(&trace, MS, "t4 0-205");
}

static void a_child_that_is_gone_only_after_its_parent_woke_was_still_waited_for(void **state)
{
    SCOPED(trace) trace = sketch_new();
    uint32_t shell = sketch_thread(&trace, 1);
    uint32_t child = trace_add_thread(&trace, trace_add_process(&trace, 2, 0), 2, 0);
    sketch_activity(&trace, shell, "wait", "wait4", 0, 200 * MS);
    sketch_activity(&trace, shell, "reap", NULL, 200 * MS, 220 * MS);
    sketch_activity(&trace, child, "work", NULL, 0, 207 * MS);
    assert_path(&trace, MS, "t2 0-200, t1 200-220");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_that_nothing_waits_for_is_not_on_the_path),
        cmocka_unit_test(a_blocking_read_is_charged_to_the_kernels_before_it),
        cmocka_unit_test(the_path_crosses_streams_by_stated_and_inferred_dependencies),
        cmocka_unit_test(only_rows_that_an_inferred_edge_led_to_are_marked),
        cmocka_unit_test(every_kernel_of_a_graph_can_be_on_the_path),
        cmocka_unit_test(the_path_follows_the_autograd_thread_and_comes_back),
        cmocka_unit_test(a_join_leads_to_the_thread_that_was_joined),
        cmocka_unit_test(one_wait_of_a_shell_leads_through_each_of_its_children),
        cmocka_unit_test(a_launch_that_outlasts_its_long_kernel_waited_for_it),
        cmocka_unit_test(a_runtimes_own_workers_are_never_the_path),
        cmocka_unit_test(a_very_long_chain_needs_no_deep_stack),
        cmocka_unit_test(contradictory_traces_still_give_rows_that_add_up),
        cmocka_unit_test(the_path_follows_a_thread_that_stops_as_the_waiter_goes_on),
        cmocka_unit_test(the_path_stays_on_a_steady_producer_through_its_own_sleeps),
        cmocka_unit_test(a_timer_that_stops_near_every_waits_end_is_no_producer),
        cmocka_unit_test(the_last_child_to_exit_has_the_whole_path_if_it_worked_all_along),
        cmocka_unit_test(the_waits_of_a_pipeline_lead_to_the_stage_that_sets_its_pace),
        cmocka_unit_test(the_child_of_a_subshell_writes_to_the_subshells_pipe),
        cmocka_unit_test(workers_that_run_one_command_are_no_pipeline),
        cmocka_unit_test(a_child_that_is_gone_only_after_its_parent_woke_was_still_waited_for),
        cmocka_unit_test(a_thread_that_merely_runs_meanwhile_is_not_taken_for_the_waker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

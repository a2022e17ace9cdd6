#include "analysis/device/device_use.h"
#include "base/clock.h"
#include "base/machine_ticks.h"
#include "base/scratch_file.h"
#include "check.h"
#include "import/import.h"
#include "recording/device_records.h"
#include "recording/writer.h"
#include "source/agent/tick_clock.h"

#include <unistd.h>

#define START_NS (100 * SECOND_NS)

// As with a device that keeps the time of day.
#define DEVICE_EPOCH_NS (INT64_C(1800000000) * SECOND_NS)

struct sample {
    struct scratch_file file;
    struct writer writer;
    struct trace trace;
};

static void sample_deinit(struct sample *sample)
{
    trace_deinit(&sample->trace);
    writer_deinit(&sample->writer);
    scratch_file_deinit(&sample->file);
}

static struct writer *begin_sample(struct sample *sample)
{
    assert_succeeds(scratch_file_init(&sample->file));
    assert_succeeds(writer_init(&sample->writer, sample->file.path));
    RECORD_WRITE(&sample->writer, RECORD_START, (struct record_start){START_NS, 0, -1});
    RECORD_WRITE(&sample->writer, RECORD_PROCESS, (struct record_process){1, 10});
    RECORD_WRITE(&sample->writer, RECORD_THREAD, (struct record_thread){1, 1, 10});
    return &sample->writer;
}

static const struct trace *read_sample(struct sample *sample)
{
    RECORD_WRITE(&sample->writer, RECORD_PROGRESS, (struct record_progress){2 * START_NS, true});
    writer_flush(&sample->writer);
    assert_succeeds(import_file(sample->file.path, &(struct import_options){0}, &sample->trace));
    return &sample->trace;
}

static void write_kernel(struct writer *writer, int64_t scope, int64_t correlation,
                         int64_t device_ns)
{
    RECORD_WRITE(writer, RECORD_OPERATION,
                 (struct record_operation){scope, correlation, 1, .start_ns = device_ns, 1000});
}

static void write_launch(struct writer *writer, int64_t correlation, int64_t since_ns)
{
    RECORD_WRITE(writer, RECORD_CALL,
                 (struct record_call){.start_ns = START_NS + since_ns,
                                      .duration_ns = 10,
                                      .thread = 1,
                                      .scope = 1,
                                      .correlation = correlation,
                                      .flags = RECORDED_IS_LAUNCH});
}

static void write_unseen(struct writer *writer, int64_t since_ns, const char *cause)
{
    RECORD_WRITE(writer, RECORD_UNSEEN,
                 (struct record_unseen){.time_ns = START_NS + since_ns,
                                        .scope = 1,
                                        .cause = cause ? writer_text(writer, cause) : 0});
}

// Kernels last 1,000 ns. Launch 2 is merely lost, and the pause from 9,000 to 12,000 cuts off 4.
static void a_pause_is_unseen_from_the_launch_it_cut_off_to_the_next_operation(void **state)
{
    SCOPED(sample) sample = {0};
    struct writer *writer = begin_sample(&sample);
    RECORD_WRITE(writer, RECORD_CLOCK, (struct record_clock){1, 0, START_NS, START_NS});
    RECORD_WRITE(writer, RECORD_STREAM, (struct record_stream){.scope = 1, .stream = 1});
    const int64_t launches_ns[] = {500, 2500, 4000, 5000, 13000};
    for (int64_t i = 0; i < (int64_t)COUNT_OF(launches_ns); i++)
        write_launch(writer, i + 1, launches_ns[i]);
    write_kernel(writer, 1, 1, START_NS + 1000);
    write_kernel(writer, 1, 3, START_NS + 6000);
    write_kernel(writer, 1, 5, START_NS + 15000);
    write_unseen(writer, 12000, NULL);
    write_unseen(writer, 9000, "paused");
    const struct trace *trace = read_sample(&sample);
    assert_int_equal(trace->device_spans.count, 2);
    const struct device_span *pause = VECTOR_LAST(&trace->device_spans);
    assert_string_equal(trace_text(trace, pause->name), "paused");
    assert_int_equal(pause->start_ns, START_NS + 5000);
    struct device_use use = device_use_measure(trace, 0);
    assert_int_equal(use.busy_ns, 3000);
    assert_int_equal(use.idle_ns, 2500 - 2000);
    assert_int_equal(use.unseen_ns, (6000 - 2500) + (15000 - 7000));
    assert_int_equal(use.span_ns, 16000 - 1000);
}

// The device's clock gains 50 parts in a million. Most readings are held up, and in one stretch
// all.
static void a_drifting_clock_is_followed_despite_poor_readings(void **state)
{
    enum { COUNT = 1000 };
    SCOPED(sample) sample = {0};
    struct writer *writer = begin_sample(&sample);
    for (int64_t i = 0; i < COUNT; i++) {
        int64_t since_ns = i * 10 * MILLISECOND_NS;
        int64_t device_ns = DEVICE_EPOCH_NS + since_ns + since_ns / 20000;
        int64_t held_ns = i % 5 || (i > 495 && i < 515) ? 3 * MILLISECOND_NS : 500;
        RECORD_WRITE(
            writer, RECORD_CLOCK,
            (struct record_clock){1, 0, device_ns, START_NS + since_ns - held_ns, held_ns + 50000});
        write_kernel(writer, 1, 0, device_ns + MILLISECOND_NS);
    }
    const struct trace *trace = read_sample(&sample);
    assert_int_equal(trace->operations.count, COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        int64_t true_ns = START_NS + (i * 10 + 1) * MILLISECOND_NS;
        assert_true(llabs(trace->operations.items[i].start_ns - true_ns) < 10 * MICROSECOND_NS);
    }
}

static void a_late_call_is_put_on_our_clock_and_a_launch_with_no_work_is_counted(void **state)
{
    SCOPED(sample) sample = {0};
    struct writer *writer = begin_sample(&sample);
    RECORD_WRITE(writer, RECORD_LOCATION, (struct record_location){1});
    RECORD_WRITE(writer, RECORD_SYMBOL, (struct record_symbol){1, writer_text(writer, "site")});
    RECORD_WRITE(writer, RECORD_STACK, (struct record_stack){1, 0, 1});
    RECORD_WRITE(writer, RECORD_CLOCK,
                 (struct record_clock){1, RECORDED_SCOPE_CLOCK, DEVICE_EPOCH_NS, START_NS});
    for (int64_t call = 1; call <= 2; call++)
        RECORD_WRITE(writer, RECORD_LATE_CALL,
                     (struct record_call){DEVICE_EPOCH_NS + call * 100, 50, 1, 1, call, .stack = 1,
                                          RECORDED_IS_LAUNCH});
    write_kernel(writer, 1, 1, DEVICE_EPOCH_NS + 500);
    write_kernel(writer, 1, 1, 0);
    const struct trace *trace = read_sample(&sample);
    assert_int_equal(trace->operations.count, 1);
    const struct operation *kernel = trace->operations.items;
    assert_int_equal(trace->spans.items[kernel->launch].start_ns, START_NS + 100);
    struct frame top = stacks_frame(trace->stacks, stacks_node(trace->stacks, kernel->stack).frame);
    assert_string_equal(trace_text(trace, top.function), "site");
    assert_int_equal(trace_fact(trace, "unfinished_ops")->integer, 1);
    assert_int_equal(trace_fact(trace, "skipped_events")->integer, 1);
}

static void scopes_share_a_device_only_if_it_has_the_same_identity(void **state)
{
    static const char *const identities[] = {"one", "other", "one"};
    SCOPED(sample) sample = {0};
    struct writer *writer = begin_sample(&sample);
    for (int64_t scope = 0; scope < 3; scope++) {
        RECORD_WRITE(writer, RECORD_DEVICE,
                     (struct record_device){scope, 0, 0, writer_text(writer, identities[scope])});
        RECORD_WRITE(writer, RECORD_STREAM, (struct record_stream){scope, 1, 0});
        RECORD_WRITE(writer, RECORD_CLOCK, (struct record_clock){scope, 0, 1, START_NS});
        RECORD_WRITE(writer, RECORD_CALL, (struct record_call){START_NS + scope, 0, 1, scope, 1});
        write_kernel(writer, scope, 1, 1000 + scope);
    }
    const struct trace *trace = read_sample(&sample);
    assert_int_equal(trace->devices.count, 2);
    assert_int_equal(trace->streams.count, 3);
    VECTOR_EACH (kernel, &trace->operations)
        assert_int_equal(kernel->start_ns - trace->spans.items[kernel->launch].start_ns, 999);
}

static void records_of_any_values_are_read_without_harm(void **state)
{
    static const int64_t values[] = {0, 0, 1, 1, 2, 3, -1, START_NS + 5, INT64_MAX, INT64_MIN};
    unsigned seed = 1;
    for (int round = 0; round < 20; round++) {
        SCOPED(sample) sample = {0};
        struct writer *writer = begin_sample(&sample);
        for (unsigned i = 0; i < 3000; i++) {
            int64_t fields[12];
            for (size_t field = 0; field < COUNT_OF(fields); field++)
                fields[field] = values[(size_t)rand_r(&seed) % COUNT_OF(values)];
            if (record_size(RECORD_DEVICE + i % 20))
                writer_append(writer, RECORD_DEVICE + i % 20, fields);
        }
        const struct trace *trace = read_sample(&sample);
        VECTOR_EACH (operation, &trace->operations)
            assert_true(operation->stream < trace->streams.count &&
                        operation->start_ns <= operation->end_ns);
    }
}

static void ticks_keep_their_time_and_order_after_old_readings_are_thinned_out(void **state)
{
    AUTO_FREE struct tick_clock *clock = memory_new(1, sizeof *clock);
    tick_clock_init(clock);
    clock->uses_ticks = true;
    usleep(1000);
    int64_t before_ns = clock_now_ns(), ticks = machine_read_ticks(), after_ns = clock_now_ns();
    for (int i = 0; i < 5 * TICK_CLOCK_CAPACITY; i++)
        tick_clock_update(clock);
    assert_in_range(tick_clock_convert(clock, ticks), before_ns - 5000, after_ns + 5000);
    int64_t last = machine_read_ticks(), previous_ns = 0;
    for (int64_t at = ticks; at < last; at += (last - ticks) / 10000 + 1) {
        int64_t time_ns = tick_clock_convert(clock, at);
        assert_true(time_ns >= previous_ns);
        previous_ns = time_ns;
    }
    assert_true(tick_clock_convert(clock, INT64_MAX) <= clock_now_ns());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_is_unseen_from_the_launch_it_cut_off_to_the_next_operation),
        cmocka_unit_test(a_drifting_clock_is_followed_despite_poor_readings),
        cmocka_unit_test(a_late_call_is_put_on_our_clock_and_a_launch_with_no_work_is_counted),
        cmocka_unit_test(scopes_share_a_device_only_if_it_has_the_same_identity),
        cmocka_unit_test(records_of_any_values_are_read_without_harm),
        cmocka_unit_test(ticks_keep_their_time_and_order_after_old_readings_are_thinned_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

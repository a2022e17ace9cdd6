// docs/exporting.md describes these tables. A column, once released, is never renamed or removed.
#include "export/sqlite/schema.h"

#include "analysis/steps/step_tally.h"

#include <inttypes.h>
#include <math.h>

#define COUNTER_OF(table)                                  \
    static size_t count_##table(const struct trace *trace) \
    {                                                      \
        return trace->table.count;                         \
    }

COUNTER_OF(processes)
COUNTER_OF(threads)
COUNTER_OF(activities)
COUNTER_OF(spans)
COUNTER_OF(marks)
COUNTER_OF(counters)
COUNTER_OF(counter_values)
COUNTER_OF(lock_waits)
COUNTER_OF(devices)
COUNTER_OF(streams)
COUNTER_OF(operations)
COUNTER_OF(device_spans)
COUNTER_OF(dependencies)
COUNTER_OF(steps)
COUNTER_OF(trials)
COUNTER_OF(facts)
COUNTER_OF(warnings)

static size_t count_one(const struct trace *trace)
{
    (void)trace;
    return 1;
}

static size_t count_frames(const struct trace *trace)
{
    return trace->stacks->frames.count;
}

static size_t count_stacks(const struct trace *trace)
{
    return stacks_count(trace->stacks) - 1;
}

// Times count from the trace's start, as in the views.
static void put_time(struct sql_row *row, int64_t time_ns)
{
    bool is_known = row->trace->abilities & TRACE_HAS_TIMELINE;
    sql_put_integer(row, is_known ? time_ns - row->trace->start_ns : NO_NUMBER);
}

static void put_interval(struct sql_row *row, int64_t start_ns, int64_t end_ns)
{
    put_time(row, start_ns);
    put_time(row, end_ns);
    sql_put_integer(row,
                    row->trace->abilities & TRACE_HAS_DURATIONS ? end_ns - start_ns : NO_NUMBER);
}

// The empty stack has no row, so ids here are one less than the trace's.
static void put_stack(struct sql_row *row, stack_id stack)
{
    sql_put_row(row, stack - 1);
}

static void put_positive(struct sql_row *row, int64_t value)
{
    sql_put_integer(row, value > 0 ? value : NO_NUMBER);
}

static void put_rank(struct sql_row *row, int32_t rank)
{
    sql_put_integer(row, rank == NO_RANK ? NO_NUMBER : rank);
}

static void put_address(struct sql_row *row, uint64_t address)
{
    row->scratch.size = 0;
    buffer_format(&row->scratch, "0x%" PRIx64, address);
    sql_put_word(row, buffer_text(&row->scratch));
}

static void put_trace(struct sql_row *row, size_t number)
{
    (void)number;
    const struct trace *trace = row->trace;
    int64_t wall_ns;
    sql_put_text(row, trace->format);
    if (!trace->epoch_offset_ns ||
        __builtin_add_overflow(trace->start_ns, trace->epoch_offset_ns, &wall_ns))
        wall_ns = NO_NUMBER;
    sql_put_integer(row, wall_ns);
    put_time(row, trace->end_ns);
    put_positive(row, trace->sample_period_ns);
}

static void put_process(struct sql_row *row, size_t number)
{
    const struct process *process = &row->trace->processes.items[number];
    sql_put_integer(row, process->pid);
    put_rank(row, process->rank);
    sql_put_text(row, process->name ? process->name : process->key);
    sql_put_text(row, process->host);
}

static void put_thread(struct sql_row *row, size_t number)
{
    const struct thread *thread = &row->trace->threads.items[number];
    sql_put_row(row, thread->process);
    sql_put_integer(row, thread->tid);
    sql_put_text(row, thread->name ? thread->name : thread->key);
}

static void put_frame(struct sql_row *row, size_t number)
{
    struct frame frame = stacks_frame(row->trace->stacks, (frame_id)number);
    sql_put_text(row, frame.function);
    sql_put_text(row, frame.module);
    sql_put_text(row, frame.file);
    put_positive(row, frame.line);
    sql_put_integer(row, frame.is_inlined);
    sql_put_word(row, frame_kind_name(frame.kind));
}

static void put_stack_node(struct sql_row *row, size_t number)
{
    stack_id stack = (stack_id)number + 1;
    struct stack_node node = stacks_node(row->trace->stacks, stack);
    put_stack(row, node.parent);
    sql_put_row(row, node.frame);
    sql_put_integer(row, stacks_depth(row->trace->stacks, stack) - 1);
}

static void put_activity(struct sql_row *row, size_t number)
{
    const struct activity *activity = &row->trace->activities.items[number];
    sql_put_row(row, activity->thread);
    put_interval(row, activity->start_ns, activity->end_ns);
    sql_put_integer(row, activity->samples);
    sql_put_word(row, thread_state_name(activity->state));
    sql_put_text(row, activity->syscall);
    put_stack(row, activity->stack);
    sql_put_word(row, unwind_quality_name(activity->unwind));
}

static void put_span(struct sql_row *row, size_t number)
{
    static const char *const kinds[] = {
        [SPAN_OTHER] = "other",           [SPAN_OPERATOR] = "operator", [SPAN_PYTHON] = "python",
        [SPAN_ANNOTATION] = "annotation", [SPAN_CALL] = "call",         [SPAN_PROBE] = "probe",
        [SPAN_WINDOW] = "window"};
    const struct span *span = &row->trace->spans.items[number];
    sql_put_row(row, span->thread);
    put_interval(row, span->start_ns, span->end_ns);
    sql_put_text(row, span->name);
    sql_put_word(row, kinds[span->kind]);
    sql_put_text(row, span->category);
    sql_put_integer(row, (span->flags & SPAN_IS_UNCLOSED) != 0);
    put_stack(row, span->stack);
    sql_put_arguments(row, span->arguments);
}

static void put_mark(struct sql_row *row, size_t number)
{
    const struct mark *mark = &row->trace->marks.items[number];
    sql_put_row(row, mark->thread);
    put_time(row, mark->time_ns);
    sql_put_text(row, mark->name);
    sql_put_word(row, mark->kind == MARK_PROBE ? "probe" : "instant");
    sql_put_text(row, mark->category);
    put_stack(row, mark->stack);
    sql_put_arguments(row, mark->arguments);
}

static void put_counter(struct sql_row *row, size_t number)
{
    const struct counter *counter = &row->trace->counters.items[number];
    sql_put_row(row, counter->process);
    sql_put_text(row, counter->name);
    sql_put_text(row, counter->series);
}

static void put_counter_value(struct sql_row *row, size_t number)
{
    const struct counter_value *value = &row->trace->counter_values.items[number];
    sql_put_row(row, value->counter);
    put_time(row, value->time_ns);
    sql_put_real(row, value->value);
}

static void put_lock_wait(struct sql_row *row, size_t number)
{
    const struct lock_wait *wait = &row->trace->lock_waits.items[number];
    sql_put_row(row, wait->thread);
    put_interval(row, wait->start_ns, wait->end_ns);
    sql_put_word(row, wait->kind == LOCK_GIL ? "gil" : "mutex");
    put_address(row, wait->address);
    put_stack(row, wait->stack);
    sql_put_row(row, wait->holder);
    put_stack(row, wait->holder_stack);
}

static void put_device(struct sql_row *row, size_t number)
{
    const struct device *device = &row->trace->devices.items[number];
    sql_put_integer(row, device->number);
    put_rank(row, device->rank);
    sql_put_text(row, device->name);
    sql_put_arguments(row, device->properties);
}

static void put_stream(struct sql_row *row, size_t number)
{
    const struct stream *stream = &row->trace->streams.items[number];
    sql_put_row(row, stream->device);
    sql_put_integer(row, stream->number);
    sql_put_text(row, stream->name);
}

// SQLite stores a NaN as NULL.
static void put_shape(struct sql_row *row, shape_id id)
{
    struct kernel_shape shape =
        id ? *trace_shape(row->trace, id) : (struct kernel_shape){.occupancy = -1};
    for (size_t axis = 0; axis < COUNT_OF(shape.grid); axis++)
        put_positive(row, shape.grid[axis]);
    for (size_t axis = 0; axis < COUNT_OF(shape.block); axis++)
        put_positive(row, shape.block[axis]);
    put_positive(row, shape.registers_per_thread);
    bool knows_memory = shape.registers_per_thread || shape.shared_memory_bytes;
    sql_put_integer(row, knows_memory ? shape.shared_memory_bytes : NO_NUMBER);
    sql_put_real(row, shape.warps_per_multiprocessor > 0 ? shape.warps_per_multiprocessor : NAN);
    sql_put_real(row, shape.occupancy >= 0 ? shape.occupancy : NAN);
}

static void put_operation(struct sql_row *row, size_t number)
{
    const struct trace *trace = row->trace;
    const struct operation *operation = &trace->operations.items[number];
    bool has_latency = operation->launch != NO_ROW && !trace->has_disjoint_clocks;
    sql_put_row(row, trace_operation_device(trace, operation));
    sql_put_row(row, operation->stream);
    put_interval(row, operation->start_ns, operation->end_ns);
    sql_put_text(row, operation->name);
    sql_put_word(row, operation_kind_name(operation->kind));
    sql_put_integer(row, operation->bytes);
    sql_put_row(row, operation->launch);
    sql_put_integer(row, has_latency
                             ? operation->start_ns - trace->spans.items[operation->launch].start_ns
                             : NO_NUMBER);
    put_stack(row, operation->stack);
    put_shape(row, operation->shape);
    sql_put_arguments(row, operation->arguments);
}

static void put_device_span(struct sql_row *row, size_t number)
{
    static const char *const kinds[] = {"other", "annotation", "synchronization", "unseen"};
    const struct device_span *span = &row->trace->device_spans.items[number];
    sql_put_row(row, span->device);
    sql_put_row(row, span->stream);
    put_interval(row, span->start_ns, span->end_ns);
    sql_put_text(row, span->name);
    sql_put_word(row, kinds[span->kind]);
    sql_put_arguments(row, span->arguments);
}

static void put_dependency(struct sql_row *row, size_t number)
{
    sql_put_row(row, row->trace->dependencies.items[number].operation);
    sql_put_row(row, row->trace->dependencies.items[number].awaited);
}

static void put_step(struct sql_row *row, size_t number)
{
    const struct step *step = &row->trace->steps.items[number];
    sql_put_row(row, step->thread);
    put_address(row, step->address);
    sql_put_row(row, step->frame);
    sql_put_text(row, step->instruction);
    sql_put_arguments(row, step->writes);
}

static void put_trial(struct sql_row *row, size_t number)
{
    const struct trial *trial = &row->trace->trials.items[number];
    sql_put_integer(row, trial->number);
    sql_put_integer(row, trial->sequence);
    sql_put_text(row, trial->register_name);
    sql_put_integer(row, trial->bit < 0 ? NO_NUMBER : trial->bit);
    sql_put_word(row, outcome_name(trial->outcome));
    sql_put_arguments(row, trial->details);
}

static void put_fact(struct sql_row *row, size_t number)
{
    sql_put_text(row, row->trace->facts.items[number].name);
    sql_put_value(row, &row->trace->facts.items[number]);
}

static void put_warning(struct sql_row *row, size_t number)
{
    sql_put_text(row, row->trace->warnings.items[number].message);
    put_positive(row, row->trace->warnings.items[number].count);
}

#define INTERVAL "start_ns INTEGER, end_ns INTEGER, duration_ns INTEGER, "
#define THREAD "thread_id INTEGER REFERENCES threads, "
#define STACK "stack_id INTEGER REFERENCES stacks, "
#define ON_DEVICE "device_id INTEGER REFERENCES devices, stream_id INTEGER REFERENCES streams, "

const struct sql_table sql_tables[] = {
    {"trace", "format TEXT, start_epoch_ns INTEGER, duration_ns INTEGER, sample_period_ns INTEGER",
     count_one, put_trace},
    {"processes", "pid INTEGER, rank INTEGER, name TEXT, host TEXT", count_processes, put_process},
    {"threads", "process_id INTEGER REFERENCES processes, tid INTEGER, name TEXT", count_threads,
     put_thread},
    {"frames", "function TEXT, module TEXT, file TEXT, line INTEGER, inlined INTEGER, kind TEXT",
     count_frames, put_frame},
    {"stacks",
     "parent_id INTEGER REFERENCES stacks, frame_id INTEGER REFERENCES frames, depth INTEGER",
     count_stacks, put_stack_node},
    {"activities",
     THREAD INTERVAL "samples INTEGER, state TEXT, syscall TEXT, " STACK "unwind TEXT",
     count_activities, put_activity},
    {"spans",
     THREAD INTERVAL "name TEXT, kind TEXT, category TEXT, unclosed INTEGER, " STACK "args TEXT",
     count_spans, put_span},
    {"marks", THREAD "at_ns INTEGER, name TEXT, kind TEXT, category TEXT, " STACK "args TEXT",
     count_marks, put_mark},
    {"counters", "process_id INTEGER REFERENCES processes, name TEXT, series TEXT", count_counters,
     put_counter},
    {"counter_values", "counter_id INTEGER REFERENCES counters, at_ns INTEGER, value REAL",
     count_counter_values, put_counter_value},
    {"lock_waits",
     THREAD INTERVAL
     "kind TEXT, address TEXT, " STACK
     "holder_thread_id INTEGER REFERENCES threads, holder_stack_id INTEGER REFERENCES stacks",
     count_lock_waits, put_lock_wait},
    {"devices", "number INTEGER, rank INTEGER, name TEXT, properties TEXT", count_devices,
     put_device},
    {"streams", "device_id INTEGER REFERENCES devices, number INTEGER, name TEXT", count_streams,
     put_stream},
    {"operations",
     ON_DEVICE INTERVAL
     "name TEXT, kind TEXT, bytes INTEGER, launch_id INTEGER REFERENCES spans, "
     "latency_ns INTEGER, " STACK "grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, "
     "block_x INTEGER, block_y INTEGER, block_z INTEGER, registers_per_thread INTEGER, "
     "shared_memory_bytes INTEGER, warps_per_sm REAL, occupancy REAL, args TEXT",
     count_operations, put_operation},
    {"device_spans", ON_DEVICE INTERVAL "name TEXT, kind TEXT, args TEXT", count_device_spans,
     put_device_span},
    {"dependencies",
     "operation_id INTEGER REFERENCES operations, awaited_id INTEGER REFERENCES operations",
     count_dependencies, put_dependency},
    {"steps",
     THREAD "address TEXT, frame_id INTEGER REFERENCES frames, instruction TEXT, writes TEXT",
     count_steps, put_step},
    {"trials",
     "trial INTEGER, sequence INTEGER, register TEXT, bit INTEGER, outcome TEXT, details TEXT",
     count_trials, put_trial},
    {"quality", "name TEXT, value", count_facts, put_fact},
    {"warnings", "message TEXT, count INTEGER", count_warnings, put_warning},
    {0},
};

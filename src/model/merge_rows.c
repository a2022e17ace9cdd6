// merge_rows.c: appends one trace's tables to another's. Since its threads and devices come last,
// tables that are sorted by those stay sorted.
#include "model/builder.h"
#include "model/merge_passes.h"

// What is added to each kind of row number, to correlations and to times.
struct offsets {
    uint32_t process, thread, span, counter, device, stream, operation, collective;
    uint64_t correlation;
    int64_t time_ns;
    uint64_t *last_correlation;
};

// Runs the statements on `row`, a copy of each row of a table, and appends it.
#define COPY_ROWS(table, ...)                                \
    VECTOR_EACH (original, &ids->from->table) {              \
        __typeof__(*ids->into->table.items) row = *original; \
        __VA_ARGS__;                                         \
        VECTOR_PUSH(&ids->into->table, row);                 \
    }

static void translate(struct translation *ids, string_id *text)
{
    *text = translate_string(ids, *text);
}

static void move_row(uint32_t *row, uint32_t offset)
{
    *row += *row == NO_ROW ? 0 : offset;
}

static void move_times(int64_t *start_ns, int64_t *end_ns, const struct offsets *by)
{
    *start_ns += by->time_ns;
    *end_ns += by->time_ns;
}

static void move_correlation(uint64_t *correlation, const struct offsets *by)
{
    *correlation += *correlation ? by->correlation : 0;
    if (*correlation > *by->last_correlation)
        *by->last_correlation = *correlation;
}

static void move_thread(struct thread *thread, struct translation *ids, const struct offsets *by)
{
    thread->process += by->process;
    translate(ids, &thread->key);
    translate(ids, &thread->name);
}

static void move_activity(struct activity *activity, struct translation *ids,
                          const struct offsets *by)
{
    move_times(&activity->start_ns, &activity->end_ns, by);
    activity->thread += by->thread;
    activity->stack = translate_stack(ids, activity->stack);
    translate(ids, &activity->syscall);
}

static void move_span(struct span *span, struct translation *ids, const struct offsets *by)
{
    move_times(&span->start_ns, &span->end_ns, by);
    move_correlation(&span->correlation, by);
    span->thread += by->thread;
    translate(ids, &span->name);
    translate(ids, &span->category);
    span->stack = translate_stack(ids, span->stack);
    span->arguments = translate_arguments(ids, span->arguments);
}

static void move_mark(struct mark *mark, struct translation *ids, const struct offsets *by)
{
    mark->time_ns += by->time_ns;
    move_row(&mark->thread, by->thread);
    translate(ids, &mark->name);
    translate(ids, &mark->category);
    mark->stack = translate_stack(ids, mark->stack);
    mark->arguments = translate_arguments(ids, mark->arguments);
}

static void move_counter(struct counter *counter, struct translation *ids, const struct offsets *by)
{
    move_row(&counter->process, by->process);
    translate(ids, &counter->name);
    translate(ids, &counter->series);
    translate(ids, &counter->category);
}

static void move_lock_wait(struct lock_wait *wait, struct translation *ids,
                           const struct offsets *by)
{
    move_times(&wait->start_ns, &wait->end_ns, by);
    wait->thread += by->thread;
    move_row(&wait->holder, by->thread);
    wait->stack = translate_stack(ids, wait->stack);
    wait->holder_stack = translate_stack(ids, wait->holder_stack);
}

static void move_step(struct step *step, struct translation *ids, const struct offsets *by)
{
    move_row(&step->thread, by->thread);
    step->frame = translate_frame(ids, step->frame);
    translate(ids, &step->instruction);
    step->writes = translate_arguments(ids, step->writes);
}

static void move_operation(struct operation *operation, struct translation *ids,
                           const struct offsets *by)
{
    move_times(&operation->start_ns, &operation->end_ns, by);
    move_correlation(&operation->correlation, by);
    operation->stream += by->stream;
    move_row(&operation->launch, by->span);
    translate(ids, &operation->name);
    operation->stack = translate_stack(ids, operation->stack);
    if (operation->shape)
        operation->shape = trace_add_shape(ids->into, trace_shape(ids->from, operation->shape));
    operation->arguments = translate_arguments(ids, operation->arguments);
    operation->collective += operation->collective ? by->collective : 0;
}

static void move_device_span(struct device_span *span, struct translation *ids,
                             const struct offsets *by)
{
    move_times(&span->start_ns, &span->end_ns, by);
    move_correlation(&span->correlation, by);
    span->device += by->device;
    move_row(&span->stream, by->stream);
    translate(ids, &span->name);
    translate(ids, &span->category);
    span->arguments = translate_arguments(ids, span->arguments);
}

static void move_wait(struct wait *wait, const struct offsets *by)
{
    move_correlation(&wait->correlation, by);
    move_correlation(&wait->awaited, by);
    move_row(&wait->waiting_stream, by->stream);
    move_row(&wait->place, wait->awaited_kind == AWAITED_DEVICE ? by->device : by->stream);
}

static void move_flow(struct flow *flow, struct translation *ids, const struct offsets *by)
{
    move_times(&flow->from.time_ns, &flow->to.time_ns, by);
    flow->from.lane += flow->from.is_stream ? by->stream : by->thread;
    flow->to.lane += flow->to.is_stream ? by->stream : by->thread;
    translate(ids, &flow->name);
    translate(ids, &flow->category);
}

static void copy_host_rows(struct translation *ids, const struct offsets *by)
{
    COPY_ROWS(threads, move_thread(&row, ids, by))
    COPY_ROWS(activities, move_activity(&row, ids, by))
    COPY_ROWS(spans, move_span(&row, ids, by))
    COPY_ROWS(marks, move_mark(&row, ids, by))
    COPY_ROWS(counters, move_counter(&row, ids, by))
    COPY_ROWS(counter_values, row.time_ns += by->time_ns, row.counter += by->counter)
    COPY_ROWS(lock_waits, move_lock_wait(&row, ids, by))
    COPY_ROWS(steps, move_step(&row, ids, by))
}

static void copy_device_rows(struct translation *ids, const struct offsets *by)
{
    COPY_ROWS(devices, translate(ids, &row.name),
              row.properties = translate_arguments(ids, row.properties))
    COPY_ROWS(streams, row.device += by->device, translate(ids, &row.name))
    COPY_ROWS(operations, move_operation(&row, ids, by))
    COPY_ROWS(collectives, translate(ids, &row.name), translate(ids, &row.group))
    COPY_ROWS(device_spans, move_device_span(&row, ids, by))
    COPY_ROWS(waits, move_wait(&row, by))
    COPY_ROWS(dependencies, row.operation += by->operation, row.awaited += by->operation)
    COPY_ROWS(host_waits, row.span += by->span, row.awaited += by->operation)
    COPY_ROWS(flows, move_flow(&row, ids, by))
}

static void move_process(struct process *process, struct translation *ids)
{
    translate(ids, &process->key);
    translate(ids, &process->name);
    translate(ids, &process->label);
    translate(ids, &process->command_line);
    translate(ids, &process->host);
}

void merge_ranks(struct translation *ids, int64_t shift_ns, int32_t skipped_rank)
{
    struct offsets by = {.time_ns = shift_ns};
    COPY_ROWS(processes, if (row.rank == skipped_rank) continue; move_process(&row, ids))
    COPY_ROWS(other_ranks.arrivals, if (row.rank == skipped_rank) continue;
              move_times(&row.start_ns, &row.end_ns, &by); translate(ids, &row.group))
    COPY_ROWS(other_ranks.work, if (row.rank == skipped_rank) continue; translate(ids, &row.name);
              row.stack = translate_stack(ids, row.stack))
}

void merge_rows(struct merger *merger, struct translation *ids, int64_t shift_ns)
{
    const struct trace *into = merger->into;
    struct offsets by = {
        .process = (uint32_t)into->processes.count,
        .thread = (uint32_t)into->threads.count,
        .span = (uint32_t)into->spans.count,
        .counter = (uint32_t)into->counters.count,
        .device = (uint32_t)into->devices.count,
        .stream = (uint32_t)into->streams.count,
        .operation = (uint32_t)into->operations.count,
        .collective = (uint32_t)into->collectives.count,
        .correlation = merger->last_correlation,
        .time_ns = shift_ns,
        .last_correlation = &merger->last_correlation,
    };
    merge_ranks(ids, shift_ns, INT32_MIN);
    copy_host_rows(ids, &by);
    copy_device_rows(ids, &by);
}

#include "sketch.h"

#include "analysis/view.h"
#include "base/buffer.h"

struct trace sketch_new(void)
{
    struct trace trace;
    trace_init(&trace);
    trace.abilities = TRACE_HAS_TIMELINE | TRACE_HAS_DURATIONS;
    return trace;
}

uint32_t sketch_thread(struct trace *trace, int64_t tid)
{
    return trace_add_thread(trace, trace_add_process(trace, 1, 0), tid, 0);
}

uint32_t sketch_stream(struct trace *trace, int64_t device, int64_t stream)
{
    return trace_add_stream(trace, trace_add_device(trace, device), stream);
}

stack_id sketch_stack(const struct trace *trace, const char *functions)
{
    stack_id stack = 0;
    while (*functions) {
        size_t length = strcspn(functions, ";");
        struct frame frame = {string_pool_intern(trace->strings, functions, length)};
        stack = stacks_push(trace->stacks, stack, stacks_intern_frame(trace->stacks, frame));
        functions += length + (functions[length] == ';');
    }
    return stack;
}

struct span *sketch_span(struct trace *trace, uint32_t thread, enum span_kind kind,
                         const char *name, int64_t start_ns, int64_t end_ns)
{
    VECTOR_PUSH(&trace->spans,
                (struct span){start_ns, end_ns, .thread = thread, .name = trace_intern(trace, name),
                              .kind = (uint8_t)kind});
    return VECTOR_LAST(&trace->spans);
}

struct span *sketch_call(struct trace *trace, uint32_t thread, const char *name, int64_t start_ns,
                         int64_t end_ns, uint64_t correlation)
{
    struct span *call = sketch_span(trace, thread, SPAN_CALL, name, start_ns, end_ns);
    call->correlation = correlation;
    return call;
}

struct operation *sketch_kernel(struct trace *trace, uint32_t stream, const char *name,
                                int64_t start_ns, int64_t end_ns, uint64_t correlation)
{
    VECTOR_PUSH(&trace->operations, (struct operation){start_ns, end_ns, correlation, NO_NUMBER,
                                                       stream, .name = trace_intern(trace, name)});
    return VECTOR_LAST(&trace->operations);
}

struct activity *sketch_activity(struct trace *trace, uint32_t thread, const char *functions,
                                 const char *syscall, int64_t start_ns, int64_t end_ns)
{
    VECTOR_PUSH(&trace->activities,
                (struct activity){start_ns, end_ns, 1, thread, sketch_stack(trace, functions),
                                  trace_intern(trace, syscall),
                                  syscall ? STATE_BLOCKED : STATE_RUNNING, UNWIND_COMPLETE});
    return VECTOR_LAST(&trace->activities);
}

const char *sketch_stack_text(const struct trace *trace, stack_id stack)
{
    AUTO_VECTOR frame_list frames = {0};
    SCOPED(buffer) text = {0};
    stacks_list(trace->stacks, stack, &frames);
    VECTOR_EACH (frame, &frames)
        buffer_format(&text, "%s%s", frame == frames.items ? "" : ";",
                      trace_text(trace, stacks_frame(trace->stacks, *frame).function));
    return trace_text(trace, trace_intern(trace, buffer_text(&text)));
}

int64_t sketch_warning_count(const struct trace *trace, const char *part_of_message)
{
    VECTOR_EACH (warning, &trace->warnings)
        if (strstr(trace_text(trace, warning->message), part_of_message))
            return warning->count;
    return -1;
}

struct cell sketch_cell(const struct table *table, size_t row, const char *column_name)
{
    int column = table_find_column(table, column_name);
    assert_true(column >= 0 && row < table_row_count(table));
    return table_row(table, row)[column];
}

void sketch_view(const struct trace *trace, const char *view_name, struct table *table)
{
    const struct view *view;
    assert_succeeds(view_find(view_name, &view));
    assert_succeeds(view_run(view, trace, &(struct view_options){0}, table));
}

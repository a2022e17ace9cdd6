// Describes spans on threads, and most of all launches.
#include "export/frame_text.h"
#include "export/timeline/describe.h"

// Readers know Kineto's words only, so any device's calls go by CUDA's.
static const char *call_category(const char *own)
{
    static const char *const known[] = {"cuda_driver",         "xpu_runtime",
                                        "xpu_driver",          "mtia_runtime",
                                        "privateuse1_runtime", "privateuse1_driver"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(own, known[i]))
            return own;
    return "cuda_runtime";
}

static const char *span_category(const struct trace *trace, const struct span *span)
{
    static const char *const words[] = {[SPAN_OPERATOR] = "cpu_op",
                                        [SPAN_PYTHON] = "python_function",
                                        [SPAN_ANNOTATION] = "user_annotation",
                                        [SPAN_PROBE] = "probe",
                                        [SPAN_WINDOW] = "Trace"};
    const char *own = trace_text(trace, span->category);
    return span->kind == SPAN_CALL ? call_category(own)
           : words[span->kind]     ? words[span->kind]
                                   : own;
}

// These are DeepRec's names, with the latency in microseconds like every time in the format.
static void add_launch(struct describer *describer, const struct span *call, uint32_t first_row)
{
    const struct operation *first = &describer->trace->operations.items[first_row];
    uint32_t device = trace_operation_device(describer->trace, first);
    if (!describer->trace->has_disjoint_clocks)
        describer_add_real(describer, "latency", (double)(first->start_ns - call->start_ns) / 1000);
    describer_add_integer(describer, "target_device",
                          describer->timeline->device_numbers.items[device]);
    describer_add_integer(describer, "target_stream",
                          describer->trace->streams.items[first->stream].number);
    describer_add_context(describer, "calling context", call->stack);
}

// How many of a stack's inner frames were captured with the span, and not made from other spans.
static uint32_t count_own_frames(const struct trace *trace, stack_id stack)
{
    uint32_t count = 0;
    for (; stack && count < FRAME_TEXT_DEPTH_LIMIT; count++) {
        struct stack_node node = stacks_node(trace->stacks, stack);
        if (stacks_frame(trace->stacks, node.frame).span_kind != SPAN_OTHER)
            break;
        stack = node.parent;
    }
    return count;
}

static void add_own_stack(struct describer *describer, const struct span *span)
{
    const struct trace *trace = describer->trace;
    uint32_t count = count_own_frames(trace, span->stack);
    frame_text_append_stack(&describer->scratch, trace, span->stack, count, ';');
    describer_add_scratch(describer, "Call stack", VALUE_TEXT);
    if (span->kind == SPAN_CALL && span->stack && !count)
        describer_add_flag(describer, "given context");
}

struct description describe_span(struct describer *describer, uint32_t row)
{
    const struct trace *trace = describer->trace;
    const struct span *span = &trace->spans.items[row];
    uint32_t first_operation = describer->first_operations.items[row];
    // A runtime's call and the driver's inside it share one, which readers take to be unique.
    if (trace->abilities & TRACE_IS_KINETO ||
        call_index_find(&describer->timeline->calls, span->correlation) == row)
        describer_add_correlation(describer, "correlation", span->correlation);
    if (first_operation != NO_ROW)
        add_launch(describer, span, first_operation);
    describer_add_host_wait(describer, row);
    describer_add_all(describer, span->arguments);
    if (span->flags & SPAN_HAS_OWN_STACK)
        add_own_stack(describer, span);
    return (struct description){span->name, span_category(trace, span)};
}

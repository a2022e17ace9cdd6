#include "export/timeline/describe.h"

#include "base/bisect.h"
#include "export/frame_text.h"

#include <assert.h>
#include <inttypes.h>

void describer_init(struct describer *describer, const struct timeline *timeline)
{
    const struct trace *trace = timeline->trace;
    *describer = (struct describer){timeline, trace, .count = 1,
                                    .awaited_events = MAP_OF(uint64_t, struct wait),
                                    .context_texts = MAP_OF(stack_id, string_id)};
    for (size_t row = 0; row < trace->spans.count; row++)
        VECTOR_PUSH(&describer->first_operations, NO_ROW);
    for (uint32_t row = 0; row < trace->operations.count; row++) {
        const struct operation *operation = &trace->operations.items[row];
        if (operation->launch == NO_ROW)
            continue;
        uint32_t *first = &describer->first_operations.items[operation->launch];
        if (*first == NO_ROW || operation->start_ns < trace->operations.items[*first].start_ns)
            *first = row;
    }
    VECTOR_EACH (wait, &trace->waits)
        if (wait->awaited_kind == AWAITED_EVENT)
            *(struct wait *)map_ensure(&describer->awaited_events, &wait->correlation) = *wait;
    describer->omits_waits = timeline->is_verbatim;
    VECTOR_EACH (span, &trace->device_spans)
        describer->omits_waits |= span->kind == DEVICE_SPAN_SYNCHRONIZATION;
}

void describer_deinit(struct describer *describer)
{
    VECTOR_FREE(&describer->arguments);
    VECTOR_FREE(&describer->last_use_of_name);
    VECTOR_FREE(&describer->first_operations);
    map_deinit(&describer->awaited_events);
    map_deinit(&describer->context_texts);
    buffer_deinit(&describer->scratch);
}

void describer_add(struct describer *describer, struct argument argument)
{
    VECTOR_EXTEND(&describer->last_use_of_name, (size_t)argument.name + 1);
    uint64_t *last_use = &describer->last_use_of_name.items[argument.name];
    if (*last_use != describer->count)
        VECTOR_PUSH(&describer->arguments, argument);
    *last_use = describer->count;
}

void describer_add_all(struct describer *describer, arguments_id arguments)
{
    struct argument_list list = trace_arguments(describer->trace, arguments);
    for (size_t i = 0; i < list.count; i++)
        describer_add(describer, list.items[i]);
}

void describer_add_integer(struct describer *describer, const char *name, int64_t value)
{
    if (value != NO_NUMBER)
        describer_add(describer, (struct argument){trace_intern(describer->trace, name),
                                                   VALUE_INTEGER, .integer = value});
}

void describer_add_flag(struct describer *describer, const char *name)
{
    describer_add(describer, (struct argument){trace_intern(describer->trace, name), VALUE_BOOLEAN,
                                               .integer = true});
}

void describer_add_real(struct describer *describer, const char *name, double value)
{
    describer_add(describer, (struct argument){trace_intern(describer->trace, name), VALUE_REAL,
                                               .real = value});
}

void describer_add_text(struct describer *describer, const char *name, string_id text)
{
    if (text)
        describer_add(describer, (struct argument){trace_intern(describer->trace, name), VALUE_TEXT,
                                                   .text = text});
}

void describer_add_correlation(struct describer *describer, const char *name, uint64_t correlation)
{
    int64_t number = timeline_correlation(describer->timeline, correlation);
    describer_add_integer(describer, name, number ? number : NO_NUMBER);
}

static string_id take_scratch(struct describer *describer)
{
    string_id text = trace_intern(describer->trace, buffer_text(&describer->scratch));
    describer->scratch.size = 0;
    return text;
}

void describer_add_scratch(struct describer *describer, const char *name, enum value_type type)
{
    string_id text = take_scratch(describer);
    if (text)
        describer_add(describer,
                      (struct argument){trace_intern(describer->trace, name), type, .text = text});
}

static void list_awaited(struct describer *describer, uint32_t operation)
{
    const struct operation *awaited = &describer->trace->operations.items[operation];
    // Without a launch, a reader could not look its correlation up.
    if (!describer->omits_waits && awaited->launch != NO_ROW)
        buffer_format(&describer->scratch, "%c%" PRId64, describer->scratch.size ? ',' : '[',
                      timeline_correlation(describer->timeline, awaited->correlation));
}

static void add_awaited_list(struct describer *describer)
{
    if (describer->scratch.size)
        buffer_append_byte(&describer->scratch, ']');
    describer_add_scratch(describer, "waits for", VALUE_JSON);
}

void describer_add_host_wait(struct describer *describer, uint32_t span)
{
    const struct host_wait *waits = describer->trace->host_waits.items;
    size_t count = describer->trace->host_waits.count;
    size_t row = BISECT(i, count, waits[i].span < span);
    if (row == count || waits[row].span != span)
        return;
    list_awaited(describer, waits[row].awaited);
    bool is_guess = describer->scratch.size && waits[row].is_inferred;
    add_awaited_list(describer);
    if (is_guess)
        describer_add_flag(describer, "wait is inferred");
}

void describer_add_dependencies(struct describer *describer, uint32_t operation)
{
    const struct dependency *links = describer->trace->dependencies.items;
    size_t count = describer->trace->dependencies.count;
    for (size_t row = BISECT(i, count, links[i].operation < operation);
         row < count && links[row].operation == operation; row++)
        list_awaited(describer, links[row].awaited);
    add_awaited_list(describer);
}

void describer_add_context(struct describer *describer, const char *name, stack_id stack)
{
    string_id *text = map_ensure(&describer->context_texts, &stack);
    if (!*text) {
        frame_text_append_stack(&describer->scratch, describer->trace, stack, UINT32_MAX, '\n');
        *text = take_scratch(describer);
    }
    describer_add_text(describer, name, *text);
}

static void add_place(struct describer *describer, struct frame frame)
{
    describer_add_text(describer, "module", frame.module);
    describer_add_text(describer, "file", frame.file);
    describer_add_integer(describer, "line", frame.line ? frame.line : NO_NUMBER);
}

static struct description describe_frame(struct describer *describer, stack_id stack)
{
    const struct stacks *stacks = describer->trace->stacks;
    struct frame frame = stacks_frame(stacks, stacks_node(stacks, stack).frame);
    add_place(describer, frame);
    if (frame.is_inlined || frame.kind == FRAME_PYTHON)
        describer_add_text(describer, "frame",
                           trace_intern(describer->trace, frame.is_inlined ? "inlined" : "python"));
    return (struct description){frame_text_name(describer->trace, frame), "sampled_frame"};
}

static struct description describe_step(struct describer *describer, uint32_t row)
{
    const struct trace *trace = describer->trace;
    const struct step *step = &trace->steps.items[row];
    struct frame frame = stacks_frame(trace->stacks, step->frame);
    describer_add_integer(describer, "sequence", row);
    describer_add(describer, (struct argument){trace_intern(trace, "address"), VALUE_ADDRESS,
                                               .integer = (int64_t)step->address});
    describer_add_text(describer, "function", frame.function);
    add_place(describer, frame);
    describer_add_all(describer, step->writes);
    return (struct description){step->instruction, "instruction"};
}

static struct description describe_by_kind(struct describer *describer, const struct slice *slice)
{
    const struct trace *trace = describer->trace;
    switch ((enum slice_kind)slice->kind) {
    case SLICE_DEVICE_SPAN:
        return describe_device_span(describer, slice->row);
    case SLICE_SPAN:
        return describe_span(describer, slice->row);
    case SLICE_OPERATION:
        return describe_operation(describer, slice->row);
    case SLICE_FRAME:
        return describe_frame(describer, slice->row);
    case SLICE_STEP:
        return describe_step(describer, slice->row);
    case SLICE_STATE:
        break;
    }
    const struct activity *activity = &trace->activities.items[slice->row];
    string_id name = activity->state ? frame_text_state(trace, activity->state, activity->syscall)
                                     : trace_intern(trace, "unknown");
    return (struct description){name, "thread_state"};
}

static struct description finish(struct describer *describer, struct description description)
{
    description.arguments =
        (struct argument_list){describer->arguments.items, describer->arguments.count};
    describer->arguments.count = 0;
    describer->count++;
    return description;
}

struct description describe_slice(struct describer *describer, const struct slice *slice)
{
    return finish(describer, describe_by_kind(describer, slice));
}

struct description describe_mark(struct describer *describer, const struct mark *mark)
{
    const char *category = trace_text(describer->trace, mark->category);
    describer_add_all(describer, mark->arguments);
    if (mark->kind == MARK_PROBE) {
        describer_add_text(describer, "probe", mark->category);
        category = "probe";
    }
    describer_add_context(describer, "stack", mark->stack);
    return finish(describer, (struct description){mark->name, category});
}

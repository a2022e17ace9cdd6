#include "export/frame_text.h"

string_id frame_text_name(const struct trace *trace, struct frame frame)
{
    return frame.function ? frame.function : trace_intern(trace, "[unknown]");
}

string_id frame_text_state(const struct trace *trace, enum thread_state state, string_id syscall)
{
    if (!syscall)
        return trace_intern(trace, thread_state_name(state));
    return trace_intern_format(trace, "%s in %s", thread_state_name(state),
                               trace_text(trace, syscall));
}

void frame_text_append_stack(struct buffer *out, const struct trace *trace, stack_id stack,
                             uint32_t depth, char separator)
{
    for (uint32_t count = 0; stack && count < depth; count++) {
        if (count)
            buffer_append_byte(out, (uint8_t)separator);
        if (count == FRAME_TEXT_DEPTH_LIMIT) {
            buffer_append_text(out, "...");
            return;
        }
        struct stack_node node = stacks_node(trace->stacks, stack);
        struct frame frame = stacks_frame(trace->stacks, node.frame);
        if (frame.file)
            buffer_format(out, "%s(%u): ", trace_text(trace, frame.file), frame.line);
        buffer_append_text(out, trace_text(trace, frame_text_name(trace, frame)));
        stack = node.parent;
    }
}

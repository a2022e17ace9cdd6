#include "export/frame_text.h"

#include "base/text.h"

string_id frame_text_name(const struct trace *trace, struct frame frame)
{
    return frame.function ? frame.function : trace_intern(trace, "[unknown]");
}

string_id frame_text_valid(const struct trace *trace, string_id text)
{
    const char *bytes = trace_text(trace, text);
    size_t length = string_pool_length(trace->strings, text), copied = 0;
    SCOPED(buffer) mended = {0};
    for (size_t at = 0, size; at < length; at += size) {
        uint32_t code_point = (uint8_t)bytes[at];
        size = code_point < 0x80 ? 1 : text_decode(bytes + at, length - at, &code_point);
        if (size && code_point)
            continue;
        buffer_append(&mended, bytes + copied, at - copied);
        buffer_append_text(&mended, REPLACEMENT_CHARACTER);
        size = 1;
        copied = at + 1;
    }
    if (!copied)
        return text;
    buffer_append(&mended, bytes + copied, length - copied);
    return trace_intern(trace, buffer_text(&mended));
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

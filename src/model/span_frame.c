#include "model/span_frame.h"

#include "base/buffer.h"

enum { LINE_DIGIT_LIMIT = 9, RECENT_PUSH_BITS = 14 };

struct recent_push {
    stack_id parent, stack; // The latter is 0 in an unused entry.
    string_id name;
    uint32_t kind;
};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

static void append_without_addresses(struct buffer *out, const char *name)
{
    static const char marker[] = " at 0x";
    for (const char *found; (found = strstr(name, marker));) {
        const char *digits = found + strlen(marker);
        size_t length = strspn(digits, "0123456789abcdefABCDEF");
        buffer_append(out, name, (size_t)((length ? found : digits) - name));
        name = digits + length;
    }
    buffer_append_text(out, name);
}

static string_id general_name(const struct trace *trace, const char *name)
{
    const char *hash = strrchr(name, '#');
    if (hash && hash > name && hash[1] && !hash[1 + count_digits(hash + 1)])
        return string_pool_intern(trace->strings, name, (size_t)(hash - name));
    SCOPED(buffer) text = {0};
    append_without_addresses(&text, name);
    return trace_intern(trace, buffer_text(&text));
}

// Fills the file and the line from "FILE(LINE): FUNCTION", and returns the function.
static const char *split_python_name(const struct trace *trace, const char *name,
                                     struct frame *frame)
{
    for (const char *open = name; (open = strchr(open, '(')); open++) {
        size_t digits = count_digits(open + 1);
        const char *close = open + 1 + digits;
        if (digits && digits <= LINE_DIGIT_LIMIT && !strncmp(close, "): ", 3) && close[3]) {
            frame->file = string_pool_intern(trace->strings, name, (size_t)(open - name));
            frame->line = (uint32_t)strtoul(open + 1, NULL, 10);
            return close + 3;
        }
    }
    return name;
}

static frame_id make_frame(const struct trace *trace, const struct span *span)
{
    const char *name = trace_text(trace, span->name);
    struct frame frame = {.kind = FRAME_SPAN, .span_kind = span->kind};
    if (span->kind == SPAN_PYTHON) {
        frame.kind = FRAME_PYTHON;
        name = split_python_name(trace, name, &frame);
    }
    frame.function = general_name(trace, name);
    return stacks_intern_frame(trace->stacks, frame);
}

frame_id span_frame(const struct trace *trace, const struct span *span)
{
    frame_id *known =
        map_ensure(&trace->stacks->span_frames, (uint32_t[2]){span->name, span->kind});
    if (!*known)
        *known = make_frame(trace, span) + 1;
    return *known - 1;
}

stack_id span_push(const struct trace *trace, stack_id parent, const struct span *span)
{
    struct stacks *stacks = trace->stacks;
    if (!stacks->recent_pushes)
        stacks->recent_pushes = memory_new(1 << RECENT_PUSH_BITS, sizeof *stacks->recent_pushes);
    uint64_t hash = ((uint64_t)parent << 32 | span->name) * UINT64_C(0x9e3779b97f4a7c15);
    struct recent_push *recent = &stacks->recent_pushes[hash >> (64 - RECENT_PUSH_BITS)];
    if (!recent->stack || recent->parent != parent || recent->name != span->name ||
        recent->kind != span->kind)
        *recent = (struct recent_push){parent, stacks_push(stacks, parent, span_frame(trace, span)),
                                       span->name, span->kind};
    return recent->stack;
}

#include "analysis/user_code.h"

#include "base/text.h"

static enum code_owner judge(const struct trace *trace, struct frame frame)
{
    const char *module = trace_text(trace, frame.module);
    if (frame.kind == FRAME_SPAN)
        return frame.span_kind == SPAN_CALL       ? CODE_SYSTEM
               : frame.span_kind == SPAN_OPERATOR ? CODE_LIBRARY
                                                  : CODE_LABEL;
    return text_contains_any(module, "/usr/lib,/lib/x86") ? CODE_SYSTEM : CODE_USER;
}

void user_code_deinit(struct user_code *code)
{
    VECTOR_FREE(&code->owners);
    VECTOR_FREE(&code->sites);
}

enum code_owner user_code_owner(struct user_code *code, frame_id frame)
{
    VECTOR_EXTEND(&code->owners, (size_t)frame + 1);
    if (!code->owners.items[frame])
        code->owners.items[frame] =
            (uint8_t)(judge(code->trace, stacks_frame(code->trace->stacks, frame)) + 1);
    return code->owners.items[frame] - 1;
}

// Whether the top of `stack` is a better site than `site`, which is that of its caller.
static bool is_better_site(struct user_code *code, stack_id stack, stack_id site)
{
    const struct stacks *stacks = code->trace->stacks;
    if (!site)
        return true;
    if (stack_top(code->trace, stack).is_inlined)
        return false;
    enum code_owner inner = user_code_owner(code, stacks_node(stacks, stack).frame);
    enum code_owner outer = user_code_owner(code, stacks_node(stacks, site).frame);
    return inner > outer || (inner == outer && inner >= CODE_PACKAGE);
}

stack_id user_code_site(struct user_code *code, stack_id stack)
{
    AUTO_VECTOR VECTOR(stack_id) pending = {0};
    VECTOR_EXTEND(&code->sites, (size_t)stack + 1);
    for (; stack && !code->sites.items[stack];
         stack = stacks_node(code->trace->stacks, stack).parent)
        VECTOR_PUSH(&pending, stack);
    stack_id site = stack ? code->sites.items[stack] - 1 : 0;
    while (pending.count) {
        stack = pending.items[--pending.count];
        site = is_better_site(code, stack, site) ? stack : site;
        code->sites.items[stack] = site + 1;
    }
    return site;
}

void frame_append_place(struct buffer *out, const struct trace *trace, struct frame frame)
{
    buffer_append_text(out, text_base_name(trace_text(trace, frame.file)));
    if (frame.file && frame.line)
        buffer_format(out, ":%u", frame.line);
}

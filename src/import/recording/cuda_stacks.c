#include "import/recording/cuda_stacks.h"

#include "model/meanings.h"

// Between a kernel's host function and the runtime lie a wrapper, a stub and inlined helpers.
enum { MAX_STUB_FRAMES = 5, MAX_INNER_FRAMES = 256 };

static struct frame top_of(const struct trace *trace, stack_id stack)
{
    return stacks_frame(trace->stacks, stacks_node(trace->stacks, stack).frame);
}

static stack_id caller_of(const struct trace *trace, stack_id stack)
{
    return stacks_node(trace->stacks, stack).parent;
}

// CUPTI may have jumped to the callback, and so have left no frame of its own.
static bool is_from_cupti(const struct trace *trace, stack_id stack)
{
    return stack_meaning(trace, stack).is_cuda_library;
}

// Returns the outermost call of the API, or if it has no name there, its caller.
static stack_id find_call(const struct trace *trace, stack_id stack)
{
    stack_id call = 0;
    for (int i = 0; stack && i < MAX_INNER_FRAMES; i++, stack = caller_of(trace, stack)) {
        struct meaning meaning = stack_meaning(trace, stack);
        if (meaning.is_cuda_api)
            call = stack;
        else if (!meaning.is_cuda_library)
            break;
    }
    return call ? call : stack;
}

// `kernel` is a signature, such as "void shapes::fill<32>(float*)", or a plain name. An inlined
// function may lack its namespaces, and compilers spell template arguments in several ways.
static bool is_named_as(const char *function, const char *kernel)
{
    size_t length = strcspn(function, "<");
    const char *at = length ? memmem(kernel, strcspn(kernel, "<"), function, length) : NULL;
    return at && (at == kernel || strchr(" :", at[-1])) && strchr("<(", at[length]);
}

static stack_id skip_stubs(const struct trace *trace, stack_id stack, const char *kernel)
{
    stack_id kept = stack;
    for (int i = 0; stack && i < MAX_STUB_FRAMES; i++, stack = caller_of(trace, stack)) {
        struct frame frame = top_of(trace, stack);
        const char *function = trace_text(trace, frame.function);
        if (frame.kind == FRAME_NATIVE && is_named_as(function, kernel))
            return caller_of(trace, stack);
        if (stack_meaning(trace, stack).is_launch_stub)
            kept = caller_of(trace, stack);
        else if (!stack_meaning(trace, stack).is_launch_helper)
            break;
    }
    return kept;
}

static stack_id trim(struct trace *trace, stack_id stack, string_id kernel)
{
    stack_id call = find_call(trace, stack);
    if (!stack_meaning(trace, call).is_cuda_api)
        return skip_stubs(trace, call, trace_text(trace, kernel));
    stack_id caller = skip_stubs(trace, caller_of(trace, call), trace_text(trace, kernel));
    return stacks_push(trace->stacks, caller, stacks_node(trace->stacks, call).frame);
}

// `trimmed` holds one more than each answer so far.
static void replace(struct trace *trace, struct map *trimmed, stack_id *stack, string_id kernel)
{
    stack_id *known = map_ensure(trimmed, (uint32_t[2]){*stack, kernel});
    if (!*known)
        *known = 1 + (is_from_cupti(trace, *stack) ? trim(trace, *stack, kernel) : *stack);
    *stack = *known - 1;
}

static bool has_any(const struct trace *trace)
{
    for (stack_id stack = 1; stack < stacks_count(trace->stacks); stack++)
        if (is_from_cupti(trace, stack))
            return true;
    return false;
}

void cuda_stacks_trim(struct trace *trace)
{
    if ((!trace->spans.count && !trace->operations.count) || !has_any(trace))
        return;
    SCOPED(map) trimmed = MAP_OF(uint32_t[2], stack_id), names = MAP_OF(uint64_t, string_id);
    VECTOR_EACH (operation, &trace->operations) {
        if (operation->stack)
            replace(trace, &trimmed, &operation->stack, operation->name);
        else if (!(operation->flags & OPERATION_IS_FROM_GRAPH))
            *(string_id *)map_ensure(&names, &operation->correlation) = operation->name;
    }
    VECTOR_EACH (span, &trace->spans) {
        const string_id *kernel = span->stack ? map_find(&names, &span->correlation) : NULL;
        if (span->stack)
            replace(trace, &trimmed, &span->stack, kernel ? *kernel : 0);
    }
}

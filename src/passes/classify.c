// A kernel is communication if a communication library has its name, if its file says that it
// belongs to a collective, or if such a library launched it. For the last, the calling context is
// read from the launch outwards, as far as the first operator:
//
//     c10d::allgather_ > nccl:all_gather > cudaLaunchKernel    communication, whatever its name
//     c10d::allgather_ > aten::copy_ > cudaLaunchKernel        compute: it only unpacks the result
#include "passes/classify.h"

#include "model/meanings.h"

// A library's entry point lies within this many frames of its launch.
enum { LAUNCH_DEPTH_LIMIT = 32 };

static bool launches_communication(const struct trace *trace, stack_id stack)
{
    for (int depth = 0; stack && depth < LAUNCH_DEPTH_LIMIT; depth++) {
        struct stack_node node = stacks_node(trace->stacks, stack);
        struct meaning meaning = frame_meaning(trace, node.frame);
        if (meaning.communicates)
            return true;
        if (meaning.is_operator ||
            stacks_frame(trace->stacks, node.frame).span_kind == SPAN_OPERATOR)
            return false;
        stack = node.parent;
    }
    return false;
}

void classify_operations(struct trace *trace)
{
    enum { UNASKED, NO, YES };
    if (!trace->operations.count)
        return;
    AUTO_FREE uint8_t *by_stack = memory_new(stacks_count(trace->stacks), sizeof *by_stack);
    VECTOR_EACH (operation, &trace->operations) {
        if (operation->kind != OPERATION_KERNEL)
            continue;
        uint8_t *answer = &by_stack[operation->stack];
        if (*answer == UNASKED)
            *answer = launches_communication(trace, operation->stack) ? YES : NO;
        if (*answer == YES || operation->collective ||
            name_meaning(trace, NAME_KERNEL, operation->name).communicates)
            operation->flags |= OPERATION_IS_COMMUNICATION;
    }
}

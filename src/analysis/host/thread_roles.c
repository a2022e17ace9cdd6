#include "analysis/host/thread_roles.h"

#include "analysis/device/launchers.h"
#include "analysis/selection/trace_part.h"

enum { SAMPLE_LIMIT = 64, DEPTH_LIMIT = 128 };

// Judged by the outermost frame that is not the system's, in the first whole stack that has one.
static bool is_runtime_thread(struct user_code *code, uint32_t thread)
{
    const struct trace *trace = code->trace;
    struct row_range rows = trace->threads.items[thread].activities;
    for (uint32_t i = 0; i < rows.count; i += rows.count / SAMPLE_LIMIT + 1) {
        const struct activity *activity = &trace->activities.items[rows.first + i];
        stack_id root = 0, stack = activity->stack;
        if (activity->unwind == UNWIND_CUT || stacks_depth(trace->stacks, stack) > DEPTH_LIMIT)
            continue;
        for (; stack; stack = stacks_node(trace->stacks, stack).parent)
            if (user_code_top_owner(code, stack) > CODE_SYSTEM ||
                stack_meaning(trace, stack).is_device_runtime)
                root = stack;
        if (root)
            return stack_meaning(trace, root).is_device_runtime;
    }
    return false;
}

uint8_t *thread_roles_find(struct user_code *code)
{
    const struct trace *trace = code->trace;
    uint8_t *roles = memory_new(trace->threads.count, sizeof *roles);
    AUTO_FREE bool *launches = launchers_find(trace);
    bool uses_device = trace->operations.count || (trace->part && trace->part->gaps.count);
    for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
        bool is_ours =
            name_meaning(trace, NAME_THREAD, trace->threads.items[thread].name).is_profiler;
        bool is_runtime = is_ours || (uses_device && is_runtime_thread(code, thread));
        roles[thread] = launches[thread] ? ROLE_LAUNCHER : is_runtime ? ROLE_RUNTIME : ROLE_OTHER;
    }
    return roles;
}

#include "passes/backward_callers.h"

#include "model/meanings.h"

struct stack_role {
    stack_id caller; // The part outside the outermost call of `backward` or `grad`.
    stack_id worker; // The part that ends where an autograd thread begins.
    bool is_parked;  // That thread has nothing to do.
};

struct sighting {
    int64_t time_ns;
    stack_id *stack;
    uint32_t thread;
};

// The threads of one process that were last seen in such a call.
struct waiters {
    uint32_t count;
    stack_id callers; // Combined by exclusive or, which leaves a lone one as it is.
};

struct joiner {
    struct trace *trace;
    struct stack_role *roles; // By stack.
    VECTOR(struct sighting) sightings;
    struct map joined; // From a caller and a worker's stack.
};

static void joiner_deinit(struct joiner *joiner)
{
    free(joiner->roles);
    VECTOR_FREE(&joiner->sightings);
    map_deinit(&joiner->joined);
}

// A thread's root lies among its outermost frames, so most frames need not be looked up.
static bool has_autograd_thread(const struct trace *trace)
{
    enum { ROOT_DEPTH_LIMIT = 24 };
    for (stack_id stack = 1; stack < stacks_count(trace->stacks); stack++)
        if (stacks_depth(trace->stacks, stack) <= ROOT_DEPTH_LIMIT &&
            stack_meaning(trace, stack).is_autograd_root)
            return true;
    return false;
}

static void find_roles(struct joiner *joiner)
{
    const struct trace *trace = joiner->trace;
    joiner->roles = memory_new(stacks_count(trace->stacks), sizeof *joiner->roles);
    for (stack_id stack = 1; stack < stacks_count(trace->stacks); stack++) {
        struct stack_node node = stacks_node(trace->stacks, stack);
        struct meaning meaning = frame_meaning(trace, node.frame);
        struct stack_role role = joiner->roles[node.parent];
        if (!role.worker && meaning.is_autograd_root)
            role.worker = stack;
        if (!role.caller && meaning.asks_for_gradients)
            role.caller = node.parent;
        role.is_parked |= role.worker && meaning.awaits_backward;
        joiner->roles[stack] = role;
    }
}

static int compare_sightings(const void *left, const void *right)
{
    return COMPARE(((const struct sighting *)left)->time_ns,
                   ((const struct sighting *)right)->time_ns);
}

// Of a caller's activities, only a sleep that was itself read tells exactly when it was there.
static void list_sightings(struct joiner *joiner)
{
    VECTOR_EACH (span, &joiner->trace->spans)
        if (span->kind == SPAN_CALL && span->stack && !(span->flags & SPAN_HAS_CONTEXT))
            VECTOR_PUSH(&joiner->sightings,
                        (struct sighting){span->start_ns, &span->stack, span->thread});
    VECTOR_EACH (activity, &joiner->trace->activities) {
        struct stack_role role = joiner->roles[activity->stack];
        struct sighting sighting = {activity->start_ns, &activity->stack, activity->thread};
        if (role.worker)
            sighting.time_ns += (activity->end_ns - activity->start_ns) / 2;
        if (role.worker ? !role.is_parked
                        : role.caller && activity->state == STATE_BLOCKED && activity->samples)
            VECTOR_PUSH(&joiner->sightings, sighting);
    }
    VECTOR_SORT(&joiner->sightings, compare_sightings);
}

static stack_id join(struct joiner *joiner, stack_id caller, stack_id stack)
{
    struct stacks *stacks = joiner->trace->stacks;
    stack_id *joined = map_ensure(&joiner->joined, (stack_id[2]){caller, stack});
    if (*joined)
        return *joined;
    AUTO_VECTOR frame_list frames = {0};
    stacks_list(stacks, stack, &frames);
    for (size_t i = stacks_depth(stacks, joiner->roles[stack].worker) - 1; i < frames.count; i++)
        caller = stacks_push(stacks, caller, frames.items[i]);
    return *joined = caller;
}

void backward_callers_join(struct trace *trace)
{
    SCOPED(joiner) joiner = {trace, .joined = MAP_OF(stack_id[2], stack_id)};
    if (!(trace->abilities & TRACE_HAS_TIMELINE) || !has_autograd_thread(trace))
        return;
    find_roles(&joiner);
    list_sightings(&joiner);
    AUTO_FREE stack_id *callers = memory_new(trace->threads.count, sizeof *callers);
    AUTO_FREE struct waiters *processes = memory_new(trace->processes.count, sizeof *processes);
    VECTOR_EACH (sighting, &joiner.sightings) {
        struct stack_role role = joiner.roles[*sighting->stack];
        struct waiters *waiters = &processes[trace->threads.items[sighting->thread].process];
        stack_id *caller = &callers[sighting->thread];
        if (!role.worker) {
            waiters->count = waiters->count - (*caller != 0) + (role.caller != 0);
            waiters->callers ^= *caller ^ role.caller;
            *caller = role.caller;
        } else if (waiters->count == 1) {
            *sighting->stack = join(&joiner, waiters->callers, *sighting->stack);
        }
    }
}

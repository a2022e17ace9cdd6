// waits.c: works out which operation each wait was for.
//
// Many files name a synchronising call without saying what it waited for. Such a call is taken to
// have waited for the last operation that ended during it.
#include "model/finish_passes.h"
#include "model/meanings.h"
#include "model/operation_index.h"

// How many operations of other processes, or launched later, the search for one may pass over.
enum { CANDIDATE_LIMIT = 16 };

// A call's own operations. Each is one more than a row; 0 if it has none.
struct own_operations {
    uint32_t first_to_start, last_to_end;
};

struct resolver {
    struct trace *trace;
    const struct call_index *calls;
    struct operation_index by_stream, by_device, by_end;
    struct own_operations *own; // By span. Made at the first use.
};

static void resolver_deinit(struct resolver *resolver)
{
    operation_index_deinit(&resolver->by_stream);
    operation_index_deinit(&resolver->by_device);
    operation_index_deinit(&resolver->by_end);
    free(resolver->own);
}

static struct own_operations operations_of(struct resolver *resolver, uint32_t call)
{
    const struct trace *trace = resolver->trace;
    const struct operation *operations = trace->operations.items;
    if (resolver->own)
        return resolver->own[call];
    resolver->own = memory_new(trace->spans.count, sizeof *resolver->own);
    for (uint32_t row = 0; row < trace->operations.count; row++) {
        if (operations[row].launch == NO_ROW)
            continue;
        struct own_operations *own = &resolver->own[operations[row].launch];
        if (!own->first_to_start)
            own->first_to_start = row + 1;
        if (!own->last_to_end || operations[row].end_ns >= operations[own->last_to_end - 1].end_ns)
            own->last_to_end = row + 1;
    }
    return resolver->own[call];
}

static uint32_t last_launched_before(struct operation_index *index, uint32_t lane,
                                     const struct span *call)
{
    const struct operation_entry *entry = operation_index_before(index, lane, call->start_ns);
    return entry ? entry->last_to_end : NO_ROW;
}

static bool could_be_awaited(const struct trace *trace, const struct operation *operation,
                             const struct span *call)
{
    if (operation->launch == NO_ROW)
        return true;
    const struct span *launch = &trace->spans.items[operation->launch];
    return launch->start_ns <= call->start_ns &&
           trace_thread_process(trace, launch->thread) == trace_thread_process(trace, call->thread);
}

static uint32_t last_ended_during(struct resolver *resolver, const struct span *call)
{
    const struct operation_entry *entry =
        operation_index_before(&resolver->by_end, 0, call->end_ns + 1);
    for (int i = 0; entry && entry->time_ns > call->start_ns && i < CANDIDATE_LIMIT; i++) {
        const struct trace *trace = resolver->trace;
        if (could_be_awaited(trace, &trace->operations.items[entry->operation], call))
            return entry->operation;
        entry = entry == resolver->by_end.entries.items ? NULL : entry - 1;
    }
    return NO_ROW;
}

// A call that returned before the last of a graph's kernels ended waited for an earlier one.
static uint32_t last_awaited_of(struct resolver *resolver, uint32_t launch, const struct wait *wait,
                                const struct span *call)
{
    const struct operation *operations = resolver->trace->operations.items;
    uint32_t last = launch == NO_ROW ? NO_ROW : operations_of(resolver, launch).last_to_end - 1;
    if (last == NO_ROW || wait->waiter_kind != WAITER_HOST ||
        operations[last].end_ns <= call->end_ns)
        return last;
    uint32_t earlier = last_ended_during(resolver, call);
    return earlier != NO_ROW && operations[earlier].launch == launch ? earlier : last;
}

static bool states_awaited(const struct resolver *resolver, const struct wait *wait)
{
    if (wait->awaited_kind == AWAITED_OPERATION)
        return true;
    return wait->place != NO_ROW && (wait->awaited_kind != AWAITED_EVENT ||
                                     call_index_find(resolver->calls, wait->awaited) != NO_ROW);
}

// NO_ROW if the file does not tell.
static uint32_t find_awaited(struct resolver *resolver, const struct wait *wait,
                             const struct span *call)
{
    uint32_t other_call = call_index_find(resolver->calls, wait->awaited);
    if (wait->awaited_kind == AWAITED_OPERATION)
        return last_awaited_of(resolver, other_call, wait, call);
    if (!states_awaited(resolver, wait))
        return wait->waiter_kind == WAITER_HOST ? last_ended_during(resolver, call) : NO_ROW;
    if (wait->awaited_kind == AWAITED_DEVICE)
        return last_launched_before(&resolver->by_device, wait->place, call);
    if (wait->awaited_kind == AWAITED_EVENT)
        call = &resolver->trace->spans.items[other_call];
    return last_launched_before(&resolver->by_stream, wait->place, call);
}

static uint32_t find_waiting_operation(struct resolver *resolver, const struct wait *wait,
                                       uint32_t call)
{
    if (wait->waiter_kind == WAITER_OPERATION)
        return operations_of(resolver, call).first_to_start - 1;
    const struct operation_entry *entry = operation_index_from(
        &resolver->by_stream, wait->waiting_stream, resolver->trace->spans.items[call].start_ns);
    return entry ? entry->operation : NO_ROW;
}

static void add_dependency(struct trace *trace, uint32_t waiting, uint32_t awaited)
{
    struct operation *operation = &trace->operations.items[waiting];
    if (awaited != NO_ROW)
        VECTOR_PUSH(&trace->dependencies, (struct dependency){waiting, awaited});
    // An event that had fired before the launch began held nothing up.
    if (awaited == NO_ROW || operation->launch == NO_ROW ||
        trace->operations.items[awaited].end_ns > trace->spans.items[operation->launch].start_ns)
        operation->flags |= OPERATION_AWAITS_EVENT;
}

static void resolve_stated_waits(struct resolver *resolver)
{
    struct trace *trace = resolver->trace;
    VECTOR_EACH (wait, &trace->waits) {
        uint32_t call = call_index_find(resolver->calls, wait->correlation);
        // CUPTI lists polls among its synchronisations.
        if (call == NO_ROW || span_meaning(trace, &trace->spans.items[call]).polls)
            continue;
        uint32_t awaited = find_awaited(resolver, wait, &trace->spans.items[call]);
        if (wait->waiter_kind == WAITER_HOST) {
            VECTOR_PUSH(&trace->host_waits,
                        (struct host_wait){.span = call,
                                           .awaited = awaited,
                                           .is_inferred = wait->is_inferred ||
                                                          !states_awaited(resolver, wait)});
            continue;
        }
        uint32_t waiting = find_waiting_operation(resolver, wait, call);
        if (waiting != NO_ROW && waiting != awaited)
            add_dependency(trace, waiting, awaited);
    }
}

// A copy that ended before its call returned was waited for, whatever the call is named. A graph's
// launch, though, is slow by its own doing.
static void add_blocking_launches(struct trace *trace)
{
    for (uint32_t row = 0; row < trace->operations.count; row++) {
        const struct operation *operation = &trace->operations.items[row];
        if (operation->launch == NO_ROW)
            continue;
        const struct span *call = &trace->spans.items[operation->launch];
        bool is_lone_copy =
            operation->kind == OPERATION_COPY && !(operation->flags & OPERATION_IS_FROM_GRAPH);
        if ((call->flags & SPAN_IS_BLOCKING) ||
            (is_lone_copy && operation->end_ns > call->start_ns &&
             operation->end_ns <= call->end_ns))
            VECTOR_PUSH(&trace->host_waits,
                        (struct host_wait){.span = operation->launch,
                                           .awaited = row,
                                           .is_inferred = !(call->flags & SPAN_IS_BLOCKING)});
    }
}

static int compare_host_waits(const void *left_row, const void *right_row)
{
    const struct host_wait *left = left_row, *right = right_row;
    if (left->span != right->span)
        return COMPARE(left->span, right->span);
    return left->awaited != right->awaited ? COMPARE(left->awaited, right->awaited)
                                           : COMPARE(right->is_inferred, left->is_inferred);
}

static int compare_dependencies(const void *left_row, const void *right_row)
{
    const struct dependency *left = left_row, *right = right_row;
    return left->operation != right->operation ? COMPARE(left->operation, right->operation)
                                               : COMPARE(left->awaited, right->awaited);
}

static bool may_wait(const struct trace *trace, const struct span *call)
{
    struct meaning meaning = span_meaning(trace, call);
    return meaning.synchronizes || meaning.synchronizes_implicitly;
}

static void add_unstated_waits(struct resolver *resolver)
{
    struct trace *trace = resolver->trace;
    VECTOR_SORT(&trace->host_waits, compare_host_waits);
    size_t stated_count = trace->host_waits.count, next = 0;
    for (uint32_t row = 0; row < trace->spans.count; row++) {
        const struct span *call = &trace->spans.items[row];
        if (call->kind != SPAN_CALL || !may_wait(trace, call))
            continue;
        while (next < stated_count && trace->host_waits.items[next].span < row)
            next++;
        if (next == stated_count || trace->host_waits.items[next].span != row)
            VECTOR_PUSH(&trace->host_waits,
                        (struct host_wait){.span = row,
                                           .awaited = last_ended_during(resolver, call),
                                           .is_inferred = true});
    }
}

static void keep_last_awaited(struct trace *trace)
{
    const struct operation *operations = trace->operations.items;
    struct host_wait *kept = trace->host_waits.items;
    size_t count = 0;
    VECTOR_SORT(&trace->host_waits, compare_host_waits);
    VECTOR_EACH (wait, &trace->host_waits) {
        if (wait->awaited == NO_ROW)
            continue;
        if (!count || kept[count - 1].span != wait->span)
            kept[count++] = *wait;
        else if (operations[wait->awaited].end_ns >= operations[kept[count - 1].awaited].end_ns)
            kept[count - 1] = *wait;
    }
    trace->host_waits.count = count;
}

void finish_waits(struct trace *trace, const struct call_index *calls)
{
    trace->dependencies.count = trace->host_waits.count = 0;
    if (!trace->operations.count)
        return;
    SCOPED(resolver) resolver = {
        .trace = trace,
        .calls = calls,
        .by_stream = {trace, ORDER_STREAM_LAUNCH},
        .by_device = {trace, ORDER_DEVICE_LAUNCH},
        .by_end = {trace, ORDER_END},
    };
    resolve_stated_waits(&resolver);
    add_blocking_launches(trace);
    add_unstated_waits(&resolver);
    keep_last_awaited(trace);
    VECTOR_SORT(&trace->dependencies, compare_dependencies);
}

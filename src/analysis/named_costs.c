#include "analysis/named_costs.h"

#include "analysis/durations.h"

enum { CALLER_LIMIT = 64 };

struct time_key {
    struct cost_key key;
    stack_id stack;
};

struct times {
    int64_t all_ns, inferred_ns;
};

void named_costs_init(struct named_costs *costs, const struct trace *trace)
{
    *costs = (struct named_costs){
        trace, {trace}, {trace}, .times = MAP_OF(struct time_key, struct times)};
}

void named_costs_deinit(struct named_costs *costs)
{
    user_code_deinit(&costs->code);
    host_activity_deinit(&costs->host);
    map_deinit(&costs->times);
    VECTOR_FREE(&costs->stacks);
    VECTOR_FREE(&costs->totals);
}

static void add_time(struct named_costs *costs, struct cost_key key, stack_id stack,
                     int64_t time_ns, bool is_inferred)
{
    struct times *times = map_ensure(&costs->times, &(struct time_key){key, stack});
    total_add(&times->all_ns, time_ns);
    total_add(&times->inferred_ns, is_inferred ? time_ns : 0);
}

void named_costs_add(struct named_costs *costs, struct cost_key key, stack_id stack,
                     int64_t time_ns)
{
    add_time(costs, key, stack, time_ns, false);
}

string_id named_costs_site_name(struct named_costs *costs, stack_id stack)
{
    const struct trace *trace = costs->trace;
    stack_id site = user_code_site(&costs->code, stack), named = costs->wants_symbols ? site : 0;
    for (int depth = 0; named && depth < CALLER_LIMIT; depth++) {
        if (frame_has_name(trace, stack_top(trace, named)))
            return stack_top(trace, named).function;
        named = user_code_caller(&costs->code, named);
    }
    return site ? stack_top(trace, site).function : trace_intern(trace, "(no stack)");
}

static void add_host_segment(struct named_costs *costs, uint32_t kind,
                             const struct segment *segment)
{
    struct activity holding = {segment->start_ns, segment->end_ns, .stack = segment->stack};
    struct activity_list list = {&holding, 1};
    if (!holding.stack)
        list = host_activity_during(&costs->host, segment->row, segment->start_ns, segment->end_ns);
    struct cost_key key = {segment->rank, kind};
    int64_t unseen_ns = segment->end_ns - segment->start_ns;
    for (size_t i = 0; i < list.count; i++) {
        const struct activity *activity = &list.items[i];
        int64_t time_ns = activity_overlap_ns(activity, segment->start_ns, segment->end_ns);
        if (!activity->stack)
            continue;
        key.name = named_costs_site_name(costs, activity->stack);
        add_time(costs, key, activity->stack, time_ns, segment->is_inferred);
        unseen_ns -= time_ns;
    }
    if (unseen_ns) {
        key.name = named_costs_site_name(costs, 0);
        add_time(costs, key, 0, unseen_ns, segment->is_inferred);
    }
}

void named_costs_add_segment(struct named_costs *costs, uint32_t kind,
                             const struct segment *segment)
{
    if (segment->kind == SEGMENT_HOST)
        add_host_segment(costs, kind, segment);
    else
        add_time(costs, (struct cost_key){segment->rank, kind, segment_name(costs->trace, segment)},
                 segment->stack, segment->end_ns - segment->start_ns, segment->is_inferred);
}

static int compare_stacks(const void *left_row, const void *right_row)
{
    const struct stack_cost *left = left_row, *right = right_row;
    int order = memcmp(&left->key, &right->key, sizeof left->key);
    if (order)
        return order;
    return left->time_ns != right->time_ns ? COMPARE(right->time_ns, left->time_ns)
                                           : COMPARE(left->sequence, right->sequence);
}

static int compare_totals(const void *left_row, const void *right_row, void *trace)
{
    const struct named_cost *left = left_row, *right = right_row;
    if (left->time_ns != right->time_ns)
        return COMPARE(right->time_ns, left->time_ns);
    if (left->key.rank != right->key.rank)
        return COMPARE(left->key.rank, right->key.rank);
    if (left->key.kind != right->key.kind)
        return COMPARE(left->key.kind, right->key.kind);
    return strcmp(trace_text(trace, left->key.name), trace_text(trace, right->key.name));
}

void named_costs_finish(struct named_costs *costs)
{
    for (size_t i = 0; i < costs->times.count; i++) {
        const struct time_key *key = map_key(&costs->times, i);
        const struct times *times = map_value(&costs->times, i);
        if (times->all_ns > 0)
            VECTOR_PUSH(&costs->stacks, (struct stack_cost){.key = key->key,
                                                            .stack = key->stack,
                                                            .time_ns = times->all_ns,
                                                            .inferred_ns = times->inferred_ns,
                                                            .sequence = i});
    }
    VECTOR_SORT(&costs->stacks, compare_stacks);
    VECTOR_EACH (stack, &costs->stacks) {
        if (!costs->totals.count ||
            memcmp(&VECTOR_LAST(&costs->totals)->key, &stack->key, sizeof stack->key) != 0)
            VECTOR_PUSH(&costs->totals, (struct named_cost){stack->key, .stacks = stack});
        total_add(&VECTOR_LAST(&costs->totals)->time_ns, stack->time_ns);
        total_add(&VECTOR_LAST(&costs->totals)->inferred_ns, stack->inferred_ns);
        VECTOR_LAST(&costs->totals)->stack_count++;
    }
    if (costs->totals.count)
        qsort_r(costs->totals.items, costs->totals.count, sizeof *costs->totals.items,
                compare_totals, (void *)costs->trace);
}

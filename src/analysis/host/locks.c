#include "analysis/host/locks.h"

#include "analysis/durations.h"
#include "analysis/host/deadlocks.h"
#include "analysis/named_costs.h"

enum side { SIDE_WAITER, SIDE_HOLDER };

struct lock_key {
    uint64_t address;
    uint32_t process, kind;
};

static struct lock_key key_of(const struct trace *trace, const struct lock_wait *wait)
{
    return (struct lock_key){wait->address, trace->threads.items[wait->thread].process, wait->kind};
}

static struct lock_key find_costliest_lock(const struct trace *trace,
                                           const struct deadlocks *deadlocks)
{
    SCOPED(map) times = MAP_OF(struct lock_key, int64_t);
    struct lock_key costliest = {0};
    int64_t most_ns = -1;
    VECTOR_EACH (wait, &trace->lock_waits) {
        if (deadlocks_explain(trace, deadlocks, wait))
            continue;
        struct lock_key key = key_of(trace, wait);
        int64_t *time_ns = map_ensure(&times, &key);
        total_add(time_ns, wait->end_ns - wait->start_ns);
        if (*time_ns > most_ns) {
            most_ns = *time_ns;
            costliest = key;
        }
    }
    return costliest;
}

static void add_side(struct named_costs *costs, enum side side, stack_id stack, int64_t time_ns)
{
    if (stack)
        named_costs_add(costs, (struct cost_key){0, side, named_costs_site_name(costs, stack)},
                        stack, time_ns);
}

static void name_sides(struct named_costs *costs, struct convoy *convoy)
{
    named_costs_finish(costs);
    VECTOR_EACH (cost, &costs->totals) {
        if (cost->key.kind == SIDE_WAITER && !convoy->stack)
            convoy->stack = cost->stacks[0].stack;
        if (cost->key.kind == SIDE_HOLDER && !convoy->holder_stack) {
            convoy->holder_stack = cost->stacks[0].stack;
            convoy->holder_ns = cost->time_ns;
        }
    }
}

bool locks_find_convoy(const struct trace *trace, struct convoy *convoy)
{
    if (!trace->lock_waits.count)
        return false;
    SCOPED(deadlocks) deadlocks = {0};
    deadlocks_find(trace, &deadlocks);
    struct lock_key lock = find_costliest_lock(trace, &deadlocks);
    *convoy = (struct convoy){lock.kind, trace->processes.items[lock.process].rank, lock.address};
    SCOPED(named_costs) costs = {0};
    SCOPED(map) waiters = SET_OF(uint32_t);
    named_costs_init(&costs, trace);
    int64_t reached_ns = INT64_MIN;
    VECTOR_EACH (wait, &trace->lock_waits) {
        struct lock_key key = key_of(trace, wait);
        if (memcmp(&key, &lock, sizeof key) != 0 || deadlocks_explain(trace, &deadlocks, wait))
            continue;
        int64_t time_ns = wait->end_ns - wait->start_ns;
        total_add(&convoy->waiting_ns, time_ns);
        map_intern(&waiters, &wait->thread);
        add_side(&costs, SIDE_WAITER, wait->stack, time_ns);
        add_side(&costs, SIDE_HOLDER, wait->holder_stack, time_ns);
        if (wait->end_ns > reached_ns) {
            convoy->contended_ns +=
                wait->start_ns > reached_ns ? time_ns : wait->end_ns - reached_ns;
            reached_ns = wait->end_ns;
        }
    }
    convoy->waiter_count = (uint32_t)waiters.count;
    name_sides(&costs, convoy);
    return convoy->waiting_ns > 0;
}

#include "analysis/host/deadlocks.h"

#include "analysis/durations.h"
#include "base/bisect.h"

#include <sys/param.h>

enum { CYCLE_LIMIT = 1024 };

// Of a suspected deadlock's length: how long the process may run in it, or live after it.
static const double MOST_ALIVE_SHARE = 0.1;
static const int64_t LEAST_SUSPECTED_NS = 5LL * LEAST_DEADLOCK_NS;

typedef VECTOR(struct stall) stall_list;

void deadlocks_deinit(struct deadlocks *deadlocks)
{
    VECTOR_FREE(&deadlocks->found);
    VECTOR_FREE(&deadlocks->sides);
}

static uint32_t process_of(const struct trace *trace, uint32_t thread)
{
    return trace->threads.items[thread].process;
}

// A thread that waits for the GIL wakes every few milliseconds to ask for it again.
static bool continues(const struct stall *stall, const struct lock_wait *wait)
{
    return stall->address == wait->address && stall->holder == wait->holder &&
           wait->start_ns - stall->end_ns <= (wait->kind == LOCK_GIL ? LEAST_DEADLOCK_NS : 0);
}

static void keep_if_long(stall_list *stalls, const struct stall *stall)
{
    if (stall->end_ns - stall->start_ns >= LEAST_DEADLOCK_NS)
        VECTOR_PUSH(stalls, *stall);
}

static int compare_stalls(const void *left_row, const void *right_row)
{
    const struct stall *left = left_row, *right = right_row;
    int order = COMPARE(left->thread, right->thread);
    return order ? order : COMPARE(left->start_ns, right->start_ns);
}

// By thread, then time.
static void list_stalls(const struct trace *trace, stall_list *stalls)
{
    AUTO_FREE struct stall *latest = memory_new(trace->threads.count, sizeof *latest);
    VECTOR_EACH (wait, &trace->lock_waits) {
        struct stall *stall = &latest[wait->thread];
        if (stall->start_ns == stall->end_ns || !continues(stall, wait)) {
            keep_if_long(stalls, stall);
            *stall = (struct stall){.start_ns = wait->start_ns,
                                    .address = wait->address,
                                    .thread = wait->thread,
                                    .holder = wait->holder,
                                    .stack = wait->stack,
                                    .kind = wait->kind};
        }
        stall->end_ns = wait->end_ns;
    }
    for (uint32_t thread = 0; thread < trace->threads.count; thread++)
        keep_if_long(stalls, &latest[thread]);
    VECTOR_SORT(stalls, compare_stalls);
}

static struct interval narrow(struct interval time, const struct stall *stall)
{
    return (struct interval){MAX(time.start_ns, stall->start_ns), MIN(time.end_ns, stall->end_ns)};
}

// The holder's last stall that shares enough of `time`; or NULL.
static const struct stall *follow(const stall_list *stalls, const struct stall *from,
                                  struct interval time)
{
    struct stall latest = {.start_ns = time.end_ns - LEAST_DEADLOCK_NS, .thread = from->holder};
    size_t count = BISECT(i, stalls->count, compare_stalls(&stalls->items[i], &latest) <= 0);
    const struct stall *next = count ? &stalls->items[count - 1] : NULL;
    if (!next || next->thread != from->holder || (next != from && next->address == from->address))
        return NULL;
    time = narrow(time, next);
    return time.end_ns - time.start_ns >= LEAST_DEADLOCK_NS ? next : NULL;
}

// A cycle is added only from the first of its stalls.
static void add_cycle(struct deadlocks *deadlocks, const stall_list *stalls,
                      const struct stall *first)
{
    struct deadlock cycle = {.time = {first->start_ns, first->end_ns},
                             .sides.first = (uint32_t)deadlocks->sides.count};
    for (const struct stall *side = first;
         side && side >= first && cycle.sides.count < CYCLE_LIMIT;) {
        cycle.time = narrow(cycle.time, side);
        cycle.sides.count++;
        VECTOR_PUSH(&deadlocks->sides, *side);
        side = follow(stalls, side, cycle.time);
        if (side == first) {
            VECTOR_PUSH(&deadlocks->found, cycle);
            return;
        }
    }
    deadlocks->sides.count = cycle.sides.first;
}

// What a process did once its threads had stalled.
struct aftermath {
    int64_t running_ns, end_ns;
};

static struct aftermath measure_aftermath(const struct trace *trace, uint32_t process,
                                          struct interval time)
{
    struct aftermath after = {.end_ns = time.end_ns};
    VECTOR_EACH (thread, &trace->threads) {
        for (uint32_t i = 0; thread->process == process && i < thread->activities.count; i++) {
            const struct activity *doing = &trace->activities.items[thread->activities.first + i];
            int64_t shared_ns =
                MIN(doing->end_ns, time.end_ns) - MAX(doing->start_ns, time.start_ns);
            after.end_ns = MAX(after.end_ns, doing->end_ns);
            total_add(&after.running_ns, doing->state != STATE_BLOCKED ? MAX(shared_ns, 0) : 0);
        }
    }
    return after;
}

static bool lasts_until(const struct stall *stall, int64_t end_ns)
{
    return share_of(end_ns - stall->end_ns, stall->end_ns - stall->start_ns) <= MOST_ALIVE_SHARE;
}

static bool runs_python(const struct trace *trace, stack_id stack)
{
    for (; stack; stack = stacks_node(trace->stacks, stack).parent)
        if (stacks_frame(trace->stacks, stacks_node(trace->stacks, stack).frame).kind ==
            FRAME_PYTHON)
            return true;
    return false;
}

// Some native pools park each thread on what only looks like a mutex of its own, all in one place.
static bool are_rivals(const struct trace *trace, const struct stall *one,
                       const struct stall *other)
{
    return one->address != other->address &&
           (one->stack != other->stack || runs_python(trace, one->stack));
}

static void add_suspicion(const struct trace *trace, struct deadlocks *deadlocks,
                          const stall_list *stalls, uint32_t process)
{
    struct deadlock suspect = {.time = {INT64_MIN, INT64_MAX},
                               .sides.first = (uint32_t)deadlocks->sides.count,
                               .is_suspected = true};
    int64_t end_ns = measure_aftermath(trace, process, (struct interval){0}).end_ns;
    bool has_rivals = false, has_unknown_holder = false;
    VECTOR_EACH (stall, stalls) {
        if (process_of(trace, stall->thread) != process || !lasts_until(stall, end_ns) ||
            stall->end_ns - stall->start_ns < LEAST_SUSPECTED_NS)
            continue;
        VECTOR_PUSH(&deadlocks->sides, *stall);
        suspect.sides.count++;
        suspect.time = narrow(suspect.time, stall);
        has_rivals |= are_rivals(trace, &deadlocks->sides.items[suspect.sides.first], stall);
        has_unknown_holder |= stall->holder == NO_ROW;
    }
    if (has_rivals && has_unknown_holder && suspect.time.start_ns < suspect.time.end_ns &&
        share_of(measure_aftermath(trace, process, suspect.time).running_ns,
                 suspect.time.end_ns - suspect.time.start_ns) <= MOST_ALIVE_SHARE)
        VECTOR_PUSH(&deadlocks->found, suspect);
    else
        deadlocks->sides.count = suspect.sides.first;
}

static int compare_deadlocks(const void *left_row, const void *right_row)
{
    const struct deadlock *left = left_row, *right = right_row;
    int order = COMPARE(left->is_suspected, right->is_suspected);
    if (!order)
        order = COMPARE(right->time.end_ns - right->time.start_ns,
                        left->time.end_ns - left->time.start_ns);
    return order ? order : COMPARE(left->sides.first, right->sides.first);
}

void deadlocks_find(const struct trace *trace, struct deadlocks *deadlocks)
{
    AUTO_VECTOR stall_list stalls = {0};
    AUTO_FREE bool *is_judged = memory_new(trace->processes.count, sizeof *is_judged);
    list_stalls(trace, &stalls);
    VECTOR_EACH (stall, &stalls)
        add_cycle(deadlocks, &stalls, stall);
    VECTOR_EACH (side, &deadlocks->sides)
        is_judged[process_of(trace, side->thread)] = true;
    VECTOR_EACH (stall, &stalls) {
        uint32_t process = process_of(trace, stall->thread);
        if (stall->holder != NO_ROW || is_judged[process])
            continue;
        is_judged[process] = true;
        add_suspicion(trace, deadlocks, &stalls, process);
    }
    VECTOR_SORT(&deadlocks->found, compare_deadlocks);
}

bool deadlocks_explain(const struct trace *trace, const struct deadlocks *deadlocks,
                       const struct lock_wait *wait)
{
    VECTOR_EACH (side, &deadlocks->sides)
        if (side->address == wait->address && wait->end_ns > side->start_ns &&
            wait->start_ns < side->end_ns &&
            process_of(trace, side->thread) == process_of(trace, wait->thread))
            return true;
    return false;
}

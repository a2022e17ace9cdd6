#include "passes/samples/lock_holders.h"

#include "base/bisect.h"
#include "base/clock.h"

#include <sys/param.h>

// A reading further off than this says nothing of a wait.
enum { REACH_PERIODS = 50, REACH_READINGS = 16 };

struct assignment {
    struct trace *trace;
    const owner_reading_list *readings;
    int64_t reach_ns;
};

// Returns the reading that stands for `key`'s lock and time, or NULL, and until when it does.
static const struct owner_reading *find_reading(const struct assignment *assignment,
                                                const struct lock_moment *key, int64_t *until_ns)
{
    const owner_reading_list *readings = assignment->readings;
    size_t earlier = BISECT(i, readings->count, lock_moment_compare(&readings->items[i], key) <= 0);
    const struct owner_reading *before = earlier ? &readings->items[earlier - 1] : NULL;
    const struct owner_reading *after =
        earlier < readings->count ? &readings->items[earlier] : NULL;
    after = after && !lock_moment_compare_locks(&after->at, key) ? after : NULL;
    if (before && !lock_moment_compare_locks(&before->at, key)) {
        int64_t half_ns = after ? (after->at.time_ns - before->at.time_ns) / 2 : INT64_MAX;
        *until_ns = before->at.time_ns + MIN(half_ns, assignment->reach_ns);
        if (key->time_ns < *until_ns)
            return before;
    }
    bool is_near = after && after->at.time_ns - key->time_ns <= assignment->reach_ns;
    *until_ns = !after ? INT64_MAX : after->at.time_ns - (is_near ? 0 : assignment->reach_ns);
    return is_near ? after : NULL;
}

// A reading from outside the wait may show the waiter itself. Returns the nearest that does not.
static const struct owner_reading *find_other_owner(const struct assignment *assignment,
                                                    const struct owner_reading *own,
                                                    uint32_t waiter)
{
    const owner_reading_list *readings = assignment->readings;
    for (size_t step = 1; step <= REACH_READINGS; step++) {
        size_t row = (size_t)(own - readings->items) + (step % 2 ? (step + 1) / 2 : -(step / 2));
        const struct owner_reading *other = row < readings->count ? &readings->items[row] : own;
        if (other->owner != waiter && !lock_moment_compare_locks(&other->at, &own->at) &&
            llabs(other->at.time_ns - own->at.time_ns) <= assignment->reach_ns)
            return other;
    }
    return NULL;
}

// In a wait this long, readings that all show the waiter are no accident of timing.
static bool waits_for_itself(const struct assignment *assignment, const struct lock_wait *wait,
                             const struct owner_reading *own)
{
    return wait->kind == LOCK_MUTEX && wait->end_ns - wait->start_ns > assignment->reach_ns &&
           own->at.time_ns >= wait->start_ns && own->at.time_ns < wait->end_ns &&
           !find_other_owner(assignment, own, wait->thread);
}

static void add_part(struct trace *trace, struct lock_wait part,
                     const struct owner_reading *reading)
{
    if (reading) {
        part.holder = reading->owner;
        part.holder_stack = reading->stack;
        part.holder_state = reading->state;
    }
    struct lock_wait *last = trace->lock_waits.items ? VECTOR_LAST(&trace->lock_waits) : NULL;
    if (last && last->thread == part.thread && last->end_ns == part.start_ns &&
        last->address == part.address && last->stack == part.stack && last->holder == part.holder &&
        last->holder_stack == part.holder_stack && last->holder_state == part.holder_state)
        last->end_ns = part.end_ns;
    else
        VECTOR_PUSH(&trace->lock_waits, part);
}

static void split_wait(const struct assignment *assignment, struct lock_wait wait)
{
    struct trace *trace = assignment->trace;
    struct lock_moment key = {wait.start_ns, wait.address,
                              trace->threads.items[wait.thread].process};
    while (key.time_ns < wait.end_ns) {
        struct lock_wait part = wait;
        const struct owner_reading *reading = find_reading(assignment, &key, &part.end_ns);
        if (reading && reading->owner == wait.thread &&
            !waits_for_itself(assignment, &wait, reading))
            reading = find_other_owner(assignment, reading, wait.thread);
        part.start_ns = key.time_ns;
        key.time_ns = part.end_ns = MIN(part.end_ns, wait.end_ns);
        add_part(trace, part, reading);
    }
}

void lock_holders_assign(struct trace *trace, const owner_reading_list *readings, int64_t period_ns)
{
    struct assignment assignment = {.trace = trace,
                                    .readings = readings,
                                    .reach_ns = MIN(period_ns, SECOND_NS) * REACH_PERIODS};
    AUTO_VECTOR __typeof__(trace->lock_waits) whole = trace->lock_waits;
    memset(&trace->lock_waits, 0, sizeof trace->lock_waits);
    VECTOR_EACH (wait, &whole)
        split_wait(&assignment, *wait);
}

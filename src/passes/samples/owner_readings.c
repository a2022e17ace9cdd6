#include "passes/samples/owner_readings.h"

#include "base/bisect.h"

int lock_moment_compare_locks(const struct lock_moment *left, const struct lock_moment *right)
{
    int order = COMPARE(left->process, right->process);
    return order ? order : COMPARE(left->address, right->address);
}

int lock_moment_compare(const void *left_row, const void *right_row)
{
    const struct lock_moment *left = left_row, *right = right_row;
    int order = lock_moment_compare_locks(left, right);
    return order ? order : COMPARE(left->time_ns, right->time_ns);
}

static const struct activity *find_activity(const struct trace *trace, uint32_t thread,
                                            int64_t time_ns)
{
    struct row_range range = trace->threads.items[thread].activities;
    const struct activity *all = trace->activities.items;
    size_t ended = BISECT(i, range.count, all[range.first + i].end_ns <= time_ns);
    const struct activity *next = ended < range.count ? &all[range.first + ended] : NULL;
    return next && next->start_ns <= time_ns ? next : NULL;
}

void owner_readings_describe(owner_reading_list *readings, const struct trace *trace)
{
    VECTOR_SORT(readings, lock_moment_compare);
    VECTOR_EACH (reading, readings) {
        const struct activity *doing =
            reading->owner == NO_ROW ? NULL
                                     : find_activity(trace, reading->owner, reading->at.time_ns);
        reading->stack = doing ? doing->stack : 0;
        reading->state = doing ? doing->state : STATE_UNKNOWN;
    }
}

// Where a wait starts or ends. Letting go of a lock ends one, if there is any.
struct wait_bound {
    struct lock_moment at;
    int32_t waiters; // From here on.
};

typedef VECTOR(struct wait_bound) wait_bound_list;

static void list_bounds(const struct trace *trace, wait_bound_list *bounds)
{
    VECTOR_EACH (wait, &trace->lock_waits) {
        uint32_t process = trace->threads.items[wait->thread].process;
        VECTOR_PUSH(bounds, (struct wait_bound){.at = {wait->start_ns, wait->address, process},
                                                .waiters = 1});
        VECTOR_PUSH(bounds, (struct wait_bound){.at = {wait->end_ns, wait->address, process},
                                                .waiters = -1});
    }
    VECTOR_SORT(bounds, lock_moment_compare);
    for (size_t i = 1; i < bounds->count; i++)
        bounds->items[i].waiters += bounds->items[i - 1].waiters;
}

// Empty if no thread was waiting just then.
static struct interval find_hold(const wait_bound_list *bounds, const struct lock_moment *at)
{
    size_t next = BISECT(i, bounds->count, lock_moment_compare(&bounds->items[i], at) <= 0);
    if (!next || next == bounds->count || bounds->items[next - 1].waiters <= 0)
        return (struct interval){0};
    return (struct interval){bounds->items[next - 1].at.time_ns, bounds->items[next].at.time_ns};
}

// The stack of the last sample within the hold before the reading, or 0. After the reading the
// holder may have let go, since a waiter takes a while to wake.
static stack_id find_sample(const reading_list *samples, struct interval hold, int64_t time_ns)
{
    const struct stack_reading *all = samples->items;
    size_t next = BISECT(i, samples->count, all[i].time_ns <= time_ns);
    return next && all[next - 1].time_ns >= hold.start_ns ? all[next - 1].stack : 0;
}

// Long holds are sampled far more often, so they must not stand for short ones.
enum { LENGTH_CLASSES = 66 };

struct hold {
    struct owner_reading *reading;
    int length_class; // A power of two, and never the first class or the last.
    bool has_own_sample, has_borrowed;
};

struct lenders {
    const struct owner_reading *first; // Of the lock and holder at hand.
    stack_id latest[LENGTH_CLASSES];
};

static int compare_holders(const struct owner_reading *left, const struct owner_reading *right)
{
    int order = lock_moment_compare_locks(&left->at, &right->at);
    return order ? order : COMPARE(left->owner, right->owner);
}

static int compare_holds(const void *left_row, const void *right_row)
{
    const struct hold *left = left_row, *right = right_row;
    int order = compare_holders(left->reading, right->reading);
    return order ? order : COMPARE(left->reading, right->reading);
}

static void lend_or_borrow(struct lenders *lenders, struct hold *hold)
{
    if (!lenders->first || compare_holders(lenders->first, hold->reading))
        *lenders = (struct lenders){.first = hold->reading};
    stack_id *like = &lenders->latest[hold->length_class];
    stack_id found = *like ? *like : like[1] ? like[1] : like[-1];
    if (hold->has_own_sample) {
        *like = hold->reading->stack;
    } else if (found && !hold->has_borrowed) {
        hold->reading->stack = found;
        hold->has_borrowed = true;
    }
}

void owner_readings_prefer_holds(owner_reading_list *readings, const struct trace *trace,
                                 const sampled_thread_list *threads)
{
    AUTO_VECTOR wait_bound_list bounds = {0};
    AUTO_VECTOR VECTOR(struct hold) holds = {0};
    list_bounds(trace, &bounds);
    VECTOR_EACH (reading, readings) {
        struct interval time = find_hold(&bounds, &reading->at);
        bool is_awake = reading->state == STATE_RUNNING || reading->state == STATE_RUNNABLE;
        if (!is_awake || time.start_ns == time.end_ns || reading->owner >= threads->count)
            continue;
        stack_id own =
            find_sample(&threads->items[reading->owner].samples, time, reading->at.time_ns);
        reading->stack = own ? own : reading->stack;
        int length_class = 64 - __builtin_clzll((uint64_t)(time.end_ns - time.start_ns));
        VECTOR_PUSH(&holds, (struct hold){.reading = reading,
                                          .length_class = length_class,
                                          .has_own_sample = own != 0});
    }
    VECTOR_SORT(&holds, compare_holds);
    struct lenders earlier = {0}, later = {0};
    for (size_t i = 0; i < holds.count; i++)
        lend_or_borrow(&earlier, &holds.items[i]);
    for (size_t i = holds.count; i--;)
        lend_or_borrow(&later, &holds.items[i]);
}

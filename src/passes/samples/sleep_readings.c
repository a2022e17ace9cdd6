#include "base/clock.h"
#include "passes/samples/stretches.h"

#include <sys/param.h>

// Lengths fall in classes a factor of about 1.4 apart, and a sleep may borrow from a few classes
// away.
enum { CLASS_REACH = 3 };

// Among thousands of threads that wake often, even a sleep of many ticks may end before its turn
// to be read. A longer one was missed for some other reason.
enum { LONGEST_BORROWER_PERIODS = 8 };
static const int64_t LONGEST_BORROWER_NS = 500 * MILLISECOND_NS;

static void share_spares(stretch_list *stretches)
{
    VECTOR_EACH (stretch, stretches)
        stretch->spare =
            !stretch->reading && stretch->is_cut_off ? stretch[-1].spare : stretch->reading;
    for (size_t i = stretches->count; i-- > 1;)
        if (stretches->items[i].is_cut_off && !stretches->items[i - 1].spare)
            stretches->items[i - 1].spare = stretches->items[i].spare;
}

void sleep_readings_assign(stretch_list *stretches, const reading_list *sleeps)
{
    size_t next = 0;
    VECTOR_EACH (stretch, stretches) {
        bool is_last = stretch->is_unfinished;
        for (; next < sleeps->count && (is_last || sleeps->items[next].time_ns < stretch->end_ns);
             next++) {
            const struct stack_reading *reading = &sleeps->items[next];
            if (stretch->state == STATE_BLOCKED && reading->time_ns >= stretch->start_ns &&
                (stretch->is_unfinished ||
                 reading->time_ns + reading->extent_ns <= stretch->end_ns))
                stretch->reading = reading;
        }
        if (!stretch->reading && stretch->goes_on) {
            stretch->reading = stretch[-1].reading;
            stretch->is_read_before = true;
        }
    }
    share_spares(stretches);
}

static int64_t middle_of(const struct stretch *sleep)
{
    return sleep->start_ns + stretch_length_ns(sleep) / 2;
}

struct sleep_class {
    uint32_t stratum;
    int32_t length;
};

static int classify_length(const struct stretch *sleep)
{
    uint64_t length_ns = (uint64_t)MAX(stretch_length_ns(sleep), 2);
    int top_bit = 63 - __builtin_clzll(length_ns);
    return 2 * top_bit + (int)(length_ns >> (top_bit - 1) & 1);
}

// The sleeps of one class that were read, and how far a walk in time has come through them.
struct lenders {
    VECTOR(const struct stack_reading *) readings;
    size_t passed;
};

static const struct stack_reading *find_nearest(struct lenders *lenders, int64_t time_ns)
{
    if (!lenders)
        return NULL;
    const struct stack_reading **readings = lenders->readings.items;
    while (lenders->passed + 1 < lenders->readings.count &&
           readings[lenders->passed + 1]->time_ns - time_ns <
               time_ns - readings[lenders->passed]->time_ns)
        lenders->passed++;
    return readings[lenders->passed];
}

static const struct stack_reading *borrow(const struct map *by_class, const struct stretch *sleep)
{
    const struct stack_reading *found = NULL;
    for (int step = 0; !found && step <= 2 * CLASS_REACH; step++) {
        int distance = step % 2 ? (step + 1) / 2 : -step / 2;
        struct sleep_class class = {sleep->stratum, classify_length(sleep) + distance};
        found = find_nearest(map_find(by_class, &class), middle_of(sleep));
    }
    return found;
}

void sleep_readings_lend(stretch_list *stretches, const struct strata *strata, int64_t period_ns)
{
    SCOPED(map) by_class = MAP_OF(struct sleep_class, struct lenders);
    int64_t longest_ns =
        MAX(LONGEST_BORROWER_NS, MIN(period_ns, SECOND_NS) * LONGEST_BORROWER_PERIODS);
    VECTOR_EACH (stretch, stretches) {
        if (!stretch->reading)
            continue;
        struct lenders *lenders = map_ensure(
            &by_class, &(struct sleep_class){stretch->stratum, classify_length(stretch)});
        VECTOR_PUSH(&lenders->readings, stretch->reading);
    }
    VECTOR_EACH (stretch, stretches) {
        if (stretch->state != STATE_BLOCKED || stretch->reading ||
            stretch_length_ns(stretch) > longest_ns)
            continue;
        stretch->reading = borrow(&by_class, stretch);
        if (!stretch->reading && !strata->calls.items[stretch->stratum])
            stretch->reading = stretch->spare;
        stretch->is_borrowed = stretch->reading;
    }
    for (size_t i = 0; i < by_class.count; i++)
        VECTOR_FREE(&((struct lenders *)map_value(&by_class, i))->readings);
}

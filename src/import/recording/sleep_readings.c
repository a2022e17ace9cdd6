#include "base/clock.h"
#include "import/recording/stretches.h"

#include <sys/param.h>

// Lengths fall in classes a factor of about 1.4 apart, and a sleep may borrow from a few classes
// away.
enum { LENGTH_CLASSES = 128, CLASS_REACH = 3 };

// A longer sleep was missed for some reason other than its length.
enum { LONGEST_BORROWER_PERIODS = 8 };
static const int64_t LONGEST_BORROWER_NS = 50 * MILLISECOND_NS;

static void assign_own_readings(stretch_list *stretches, const reading_list *sleeps)
{
    size_t next = 0;
    VECTOR_EACH (stretch, stretches) {
        bool is_last = stretch == VECTOR_LAST(stretches);
        for (; next < sleeps->count && (is_last || sleeps->items[next].time_ns < stretch->end_ns);
             next++) {
            const struct stack_reading *reading = &sleeps->items[next];
            if (stretch->state == STATE_BLOCKED && reading->time_ns >= stretch->start_ns &&
                (stretch->is_unfinished ||
                 reading->time_ns + reading->extent_ns <= stretch->end_ns))
                stretch->reading = reading;
        }
    }
}

static int classify(const struct stretch *sleep)
{
    uint64_t length_ns = (uint64_t)MAX(sleep->end_ns - sleep->start_ns, 2);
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
    const struct stack_reading **readings = lenders->readings.items;
    if (!lenders->readings.count)
        return NULL;
    while (lenders->passed + 1 < lenders->readings.count &&
           readings[lenders->passed + 1]->time_ns - time_ns <
               time_ns - readings[lenders->passed]->time_ns)
        lenders->passed++;
    return readings[lenders->passed];
}

static const struct stack_reading *borrow(struct lenders *by_class, const struct stretch *sleep)
{
    int own = classify(sleep);
    int64_t middle_ns = sleep->start_ns + (sleep->end_ns - sleep->start_ns) / 2;
    const struct stack_reading *found = NULL;
    for (int distance = 0; !found && distance <= CLASS_REACH; distance++) {
        if (own + distance < LENGTH_CLASSES)
            found = find_nearest(&by_class[own + distance], middle_ns);
        if (!found && distance <= own)
            found = find_nearest(&by_class[own - distance], middle_ns);
    }
    return found;
}

void sleep_readings_assign(stretch_list *stretches, const reading_list *sleeps, int64_t period_ns)
{
    struct lenders by_class[LENGTH_CLASSES] = {0};
    int64_t longest_ns =
        MAX(LONGEST_BORROWER_NS, MIN(period_ns, SECOND_NS) * LONGEST_BORROWER_PERIODS);
    assign_own_readings(stretches, sleeps);
    VECTOR_EACH (stretch, stretches)
        if (stretch->reading)
            VECTOR_PUSH(&by_class[classify(stretch)].readings, stretch->reading);
    VECTOR_EACH (stretch, stretches) {
        if (stretch->state != STATE_BLOCKED || stretch->reading ||
            stretch->end_ns - stretch->start_ns > longest_ns)
            continue;
        stretch->reading = borrow(by_class, stretch);
        stretch->is_borrowed = stretch->reading;
    }
    for (size_t i = 0; i < LENGTH_CLASSES; i++)
        VECTOR_FREE(&by_class[i].readings);
}

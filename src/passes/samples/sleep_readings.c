// A sleep that ends before the next look is never read. The chance of a reading depends only on a
// sleep's length, so those that were read are a fair sample of all sleeps of that length. One that
// was not borrows the stack of the nearest of them in its stratum.
//
// If 1 ms sleeps in `read` alternate with 20 ms sleeps in `poll`, every `poll` is read and one
// `read` in five. The other four borrow from that one, although a `poll` is nearer.
//
// Outside every span, only nearness in time suggests that the thread is doing the same thing. So
// there a brief wait during start-up has no stack, rather than one of the main loop's.
#include "passes/samples/stretches.h"

#include <sys/param.h>

// Lengths fall in classes a factor of about 1.4 apart, and a sleep may borrow from a few classes
// away.
enum { CLASS_REACH = 3 };

// Among thousands of threads that wake often, even a sleep of many ticks may end before its turn
// to be read. A longer one was missed for some other reason.
enum { LONGEST_BORROWER_PERIODS = 8 };
static const int64_t LONGEST_BORROWER_NS = 500 * MILLISECOND_NS;

// How far away such a lender may be: this long, or this many of the thread's gaps between readings.
static const int64_t LEAST_REACH_NS = SECOND_NS;
enum { REACH_IN_GAPS = 8 };

static int64_t middle_of(const struct stretch *sleep)
{
    return sleep->start_ns + stretch_length_ns(sleep) / 2;
}

struct sleep_class {
    uint32_t stratum;
    int32_t length;
};

// Lengths within the sampler's doubt cannot be told apart.
static struct sleep_class classify(const struct sampler_traits *sampler,
                                   const struct stretch *sleep)
{
    uint64_t length_ns = (uint64_t)MAX(stretch_length_ns(sleep), sampler_doubt_ns(sampler) + 2);
    int top_bit = 63 - __builtin_clzll(length_ns);
    return (struct sleep_class){.stratum = sleep->stratum,
                                .length = 2 * top_bit + (int)(length_ns >> (top_bit - 1) & 1)};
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

static const struct stack_reading *borrow(const struct map *by_class, struct sleep_class own,
                                          int64_t time_ns, int64_t reach_ns)
{
    const struct stack_reading *found = NULL;
    for (int step = 0; !found && step <= 2 * CLASS_REACH; step++) {
        int distance = step % 2 ? (step + 1) / 2 : -step / 2;
        struct sleep_class class = {.stratum = own.stratum, .length = own.length + distance};
        found = find_nearest(map_find(by_class, &class), time_ns);
        if (found && !own.stratum && llabs(found->time_ns - time_ns) > reach_ns)
            found = NULL;
    }
    return found;
}

static void free_lenders(struct map *by_class)
{
    for (size_t i = 0; i < by_class->count; i++)
        VECTOR_FREE(&((struct lenders *)map_value(by_class, i))->readings);
    map_deinit(by_class);
}

int64_t sleep_readings_lend(const struct sampler_traits *sampler, stretch_list *stretches)
{
    __attribute__((cleanup(free_lenders))) struct map by_class =
        MAP_OF(struct sleep_class, struct lenders);
    int64_t longest_ns =
        MAX(LONGEST_BORROWER_NS, MIN(sampler->period_ns, SECOND_NS) * LONGEST_BORROWER_PERIODS);
    int64_t life_ns = 0, readings = 0;
    VECTOR_EACH (stretch, stretches) {
        life_ns += stretch_length_ns(stretch);
        if (!stretch->reading)
            continue;
        readings++;
        struct sleep_class class = classify(sampler, stretch);
        struct lenders *lenders = map_ensure(&by_class, &class);
        VECTOR_PUSH(&lenders->readings, stretch->reading);
    }
    int64_t borrowed_ns = 0;
    int64_t reach_ns = MAX(LEAST_REACH_NS, life_ns / MAX(readings, REACH_IN_GAPS) * REACH_IN_GAPS);
    VECTOR_EACH (stretch, stretches) {
        if (stretch->state != STATE_BLOCKED || stretch->reading ||
            stretch_length_ns(stretch) > longest_ns)
            continue;
        stretch->reading =
            borrow(&by_class, classify(sampler, stretch), middle_of(stretch), reach_ns);
        borrowed_ns += stretch->reading ? stretch_length_ns(stretch) : 0;
    }
    return borrowed_ns;
}

// A sleep that ends before the next look is never read. The chance of a reading depends only on a
// sleep's length, so those that were read are a fair sample of all sleeps of that length. One that
// was not borrows the stack of the nearest of them in its stratum.
//
// If 1 ms sleeps in `read` alternate with 20 ms sleeps in `poll`, every `poll` is read and one
// `read` in five. The other four borrow from that one, although a `poll` is nearer.
//
// Outside every span, a lender that is far away counts only if the code that was sampled next to
// the sleep also ran near the lender. So a brief wait during start-up has no stack, rather than one
// of the main loop's.
#include "passes/samples/stretches.h"

#include <sys/param.h>

// Lengths fall in classes a factor of about 1.4 apart, and a sleep may borrow from a few classes
// away.
enum { CLASS_REACH = 3 };

// Among thousands of threads that wake often, even a sleep of many ticks may end before its turn
// to be read. A longer one was missed for some other reason.
enum { LONGEST_BORROWER_PERIODS = 8 };
static const int64_t LONGEST_BORROWER_NS = 500 * MILLISECOND_NS;

static const int64_t NEARBY_NS = SECOND_NS;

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

// When each running stack was first and last sampled, and how far a walk has come through the
// samples.
struct eras {
    const reading_list *samples;
    struct map by_stack; // To a struct interval.
    size_t passed;
};

static void eras_init(struct eras *eras, const reading_list *samples)
{
    *eras = (struct eras){.samples = samples, .by_stack = MAP_OF(stack_id, struct interval)};
    VECTOR_EACH (sample, samples) {
        struct interval *era = map_ensure(&eras->by_stack, &sample->stack);
        *era = (struct interval){era->end_ns ? era->start_ns : sample->time_ns, sample->time_ns};
    }
}

static void eras_deinit(struct eras *eras)
{
    map_deinit(&eras->by_stack);
}

static bool is_same_era(struct eras *eras, int64_t time_ns, int64_t lender_ns)
{
    const reading_list *samples = eras->samples;
    if (llabs(lender_ns - time_ns) <= NEARBY_NS || !samples->count)
        return true;
    while (eras->passed + 1 < samples->count && samples->items[eras->passed].time_ns < time_ns)
        eras->passed++;
    const struct interval *era = map_ensure(&eras->by_stack, &samples->items[eras->passed].stack);
    return era->start_ns - lender_ns <= NEARBY_NS && lender_ns - era->end_ns <= NEARBY_NS;
}

static const struct stack_reading *borrow(const struct map *by_class, struct sleep_class own,
                                          int64_t time_ns, struct eras *eras)
{
    const struct stack_reading *found = NULL;
    for (int step = 0; !found && step <= 2 * CLASS_REACH; step++) {
        int distance = step % 2 ? (step + 1) / 2 : -step / 2;
        struct sleep_class class = {.stratum = own.stratum, .length = own.length + distance};
        found = find_nearest(map_find(by_class, &class), time_ns);
        if (found && !own.stratum && !is_same_era(eras, time_ns, found->time_ns))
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

int64_t sleep_readings_lend(const struct placement *placement, stretch_list *stretches)
{
    const struct sampler_traits *sampler = &placement->sampler;
    __attribute__((cleanup(free_lenders))) struct map by_class =
        MAP_OF(struct sleep_class, struct lenders);
    int64_t longest_ns =
        MAX(LONGEST_BORROWER_NS, MIN(sampler->period_ns, SECOND_NS) * LONGEST_BORROWER_PERIODS);
    VECTOR_EACH (stretch, stretches) {
        if (!stretch->reading)
            continue;
        struct sleep_class class = classify(sampler, stretch);
        struct lenders *lenders = map_ensure(&by_class, &class);
        VECTOR_PUSH(&lenders->readings, stretch->reading);
    }
    int64_t borrowed_ns = 0;
    SCOPED(eras) eras = {0};
    eras_init(&eras, &placement->seen->samples);
    VECTOR_EACH (stretch, stretches) {
        if (stretch->state != STATE_BLOCKED || stretch->reading ||
            stretch_length_ns(stretch) > longest_ns)
            continue;
        stretch->reading = borrow(&by_class, classify(sampler, stretch), middle_of(stretch), &eras);
        borrowed_ns += stretch->reading ? stretch_length_ns(stretch) : 0;
    }
    return borrowed_ns;
}

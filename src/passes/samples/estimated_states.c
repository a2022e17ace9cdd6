// The fallback knows how long a thread slept, but only to a tick or two when. So a stretch that was
// seen on one side of a span's edge may have been drawn on across it. Such a piece takes the state
// that the looks show of its own stratum. The time asleep that this adds or removes is made up for
// at the ends of sleeps nearby, so that the scheduler's totals still hold.
#include "base/clock.h"
#include "passes/samples/stretches.h"

#include <sys/param.h>

// No change is made that would put the totals further off than the lesser of these.
enum { MOST_OWED_PERIODS = 16, MOST_OWED_PARTS_OF_TOTAL = 20 };

struct look {
    int64_t time_ns;
    uint32_t visit; // Counts the changes of stratum before it.
    bool is_asleep;
};

struct stratum_looks {
    VECTOR(struct look) looks;
    size_t passed;
    bool has_samples;
};

struct correction {
    VECTOR(struct stratum_looks) strata;
    VECTOR(int64_t) first_looks_ns; // By stretch; its end if none shows its state.
    stretch_list corrected;
    int64_t period_ns, most_owed_ns;
    int64_t excess_sleep_ns; // Over the scheduler's total, so far.
};

static void correction_deinit(struct correction *correction)
{
    VECTOR_EACH (stratum, &correction->strata)
        VECTOR_FREE(&stratum->looks);
    VECTOR_FREE(&correction->strata);
    VECTOR_FREE(&correction->first_looks_ns);
    VECTOR_FREE(&correction->corrected);
}

static bool starts_visit(const stretch_list *stretches, const struct stretch *stretch)
{
    return stretch > stretches->items && stretch < stretches->items + stretches->count &&
           stretch[-1].stratum != stretch->stratum;
}

static void list_looks(struct correction *correction, const stretch_list *stretches,
                       const reading_list *samples)
{
    size_t next = 0;
    uint32_t visit = 0;
    VECTOR_EACH (stretch, stretches) {
        struct stratum_looks *stratum = &correction->strata.items[stretch->stratum];
        visit += starts_visit(stretches, stretch);
        int64_t first_ns =
            stretch->reading ? MAX(stretch->reading->time_ns, stretch->start_ns) : stretch->end_ns;
        if (stretch->reading)
            VECTOR_PUSH(&stratum->looks, (struct look){first_ns, visit, true});
        for (; next < samples->count && samples->items[next].time_ns < stretch->end_ns; next++) {
            int64_t time_ns = samples->items[next].time_ns;
            VECTOR_PUSH(&stratum->looks, (struct look){time_ns, visit});
            stratum->has_samples = true;
            first_ns = stretch->is_sampled ? MIN(first_ns, time_ns) : first_ns;
        }
        VECTOR_PUSH(&correction->first_looks_ns, first_ns);
    }
}

// The one before the stretch or the one after: that in the same visit, else that which helps the
// totals. NULL if the stratum has none.
static const struct look *find_look(struct stratum_looks *stratum, const struct stretch *stretch,
                                    uint32_t visit, bool lacks_sleep)
{
    const struct look *looks = stratum->looks.items;
    while (stratum->passed < stratum->looks.count &&
           looks[stratum->passed].time_ns < stretch->start_ns)
        stratum->passed++;
    const struct look *before = stratum->passed ? &looks[stratum->passed - 1] : NULL;
    const struct look *after =
        stratum->passed < stratum->looks.count ? &looks[stratum->passed] : NULL;
    if (!before || !after)
        return before ? before : after;
    if ((before->visit == visit) != (after->visit == visit))
        return before->visit == visit ? before : after;
    return before->is_asleep == lacks_sleep ? before : after;
}

static struct stretch in_state(struct stretch stretch, enum thread_state state)
{
    return (struct stretch){stretch.start_ns, stretch.end_ns, .stratum = stretch.stratum,
                            .state = (uint8_t)state, .is_sampled = state == STATE_RUNNING};
}

static void follow_looks(struct correction *correction, struct stretch *stretch, uint32_t visit)
{
    const struct look *look = find_look(&correction->strata.items[stretch->stratum], stretch, visit,
                                        correction->excess_sleep_ns < 0);
    if (!look || stretch->state != (look->is_asleep ? STATE_RUNNING : STATE_BLOCKED))
        return;
    int64_t excess_ns =
        correction->excess_sleep_ns + (look->is_asleep ? 1 : -1) * stretch_length_ns(stretch);
    if (llabs(excess_ns) > correction->most_owed_ns)
        return;
    *stretch = in_state(*stretch, look->is_asleep ? STATE_BLOCKED : STATE_RUNNING);
    correction->excess_sleep_ns = excess_ns;
}

// A sleep is drawn from too early rather than to too late, so it is its start that moves.
static void shorten_sleep(struct correction *correction, struct stretch *sleep, int64_t look_ns)
{
    int64_t room_ns = MIN(look_ns - sleep->start_ns, stretch_length_ns(sleep) - 1);
    int64_t moved_ns = MIN(correction->excess_sleep_ns, MIN(room_ns, correction->period_ns));
    if (moved_ns <= 0 || !correction->strata.items[sleep->stratum].has_samples)
        return;
    struct stretch awake = in_state(*sleep, STATE_RUNNING);
    awake.end_ns = sleep->start_ns += moved_ns;
    VECTOR_PUSH(&correction->corrected, awake);
    correction->excess_sleep_ns -= moved_ns;
}

// The moment for which the thread was runnable, as it woke, moves along.
static void lengthen_sleep(struct correction *correction, struct stretch *awake, int64_t look_ns)
{
    int64_t room_ns = look_ns - awake->start_ns;
    int64_t moved_ns = MIN(-correction->excess_sleep_ns, MIN(room_ns, correction->period_ns));
    if (moved_ns <= 0 || correction->corrected.count < 2)
        return;
    struct stretch *last = VECTOR_LAST(&correction->corrected);
    struct stretch *sleep = last - (last->state == STATE_RUNNABLE);
    if (sleep->state != STATE_BLOCKED || sleep->stratum != awake->stratum ||
        last->stratum != awake->stratum)
        return;
    if (last != sleep) {
        last->start_ns += moved_ns;
        last->end_ns += moved_ns;
    }
    sleep->end_ns += moved_ns;
    awake->start_ns += moved_ns;
    correction->excess_sleep_ns += moved_ns;
}

static int64_t find_most_owed_ns(const stretch_list *stretches, int64_t period_ns)
{
    int64_t totals_ns[STATE_BLOCKED + 1] = {0};
    VECTOR_EACH (stretch, stretches)
        totals_ns[stretch->state] += stretch_length_ns(stretch);
    return MIN(MIN(totals_ns[STATE_RUNNING], totals_ns[STATE_BLOCKED]) / MOST_OWED_PARTS_OF_TOTAL,
               period_ns * MOST_OWED_PERIODS);
}

void estimated_states_correct(stretch_list *stretches, const reading_list *samples,
                              size_t stratum_count, int64_t period_ns)
{
    SCOPED(correction) correction = {.period_ns = MIN(period_ns, SECOND_NS)};
    correction.most_owed_ns = find_most_owed_ns(stretches, correction.period_ns);
    VECTOR_EXTEND(&correction.strata, stratum_count);
    list_looks(&correction, stretches, samples);
    uint32_t visit = 0;
    VECTOR_EACH (original, stretches) {
        struct stretch stretch = *original;
        int64_t look_ns = correction.first_looks_ns.items[original - stretches->items];
        bool is_at_edge =
            starts_visit(stretches, original) || starts_visit(stretches, original + 1);
        visit += starts_visit(stretches, original);
        if (is_at_edge && look_ns == stretch.end_ns &&
            stretch_length_ns(&stretch) <= correction.period_ns * LONGEST_GUESS_PERIODS)
            follow_looks(&correction, &stretch, visit);
        if (stretch.state == STATE_BLOCKED)
            shorten_sleep(&correction, &stretch, look_ns);
        else if (stretch.state == STATE_RUNNING)
            lengthen_sleep(&correction, &stretch, look_ns);
        if (stretch.start_ns < stretch.end_ns)
            VECTOR_PUSH(&correction.corrected, stretch);
    }
    VECTOR_FREE(stretches);
    *stretches = correction.corrected;
    correction.corrected = (stretch_list){0};
}

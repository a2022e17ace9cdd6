// Polling knows how long a thread slept, but only to a period or two when. So a sleep is often
// drawn across the edge of a span, into code that never sleeps, and running time the other way.
//
// Readings have exact times, so they show how that time is truly divided among the strata. A
// stratum keeps no more sleep than its readings of sleeps allow, and with none it was running
// throughout. The rest of the scheduler's running time is shared among the others by their samples'
// weights:
//
//     stratum   length   samples   sleeps read   drawn as running   should be
//     query      40 ms      8           0             30 ms           40 ms
//     other      60 ms      5           7             35 ms           25 ms
//
// Each stratum gets there by changing the state of its doubtful stretches, evenly over time: short
// ones at its edges, in which the thread was not seen.
#include "passes/samples/stretches.h"

#include <math.h>
#include <sys/param.h>

struct stratum_tally {
    double sampled_ns, blocked_ns, weight_ns;
    double most_blocked_ns;                // That its readings of sleeps allow.
    double doubtful_ns[STATE_BLOCKED + 1]; // By state.
    double shortfall_ns;                   // Of sampled time; negative if it has too much.
    double due_ns;                         // Of that, so far, and not yet made up for.
};

struct mending {
    stretch_list *stretches;
    VECTOR(struct stratum_tally) strata;
    VECTOR(struct stretch *) doubtful;
};

static bool is_at_edge(const stretch_list *stretches, const struct stretch *stretch)
{
    return (stretch > stretches->items && stretch[-1].stratum != stretch->stratum) ||
           (stretch < VECTOR_LAST(stretches) && stretch[1].stratum != stretch->stratum);
}

static void tally_strata(struct mending *mending, const struct placement *placement)
{
    const reading_list *samples = &placement->seen->samples;
    int64_t doubt_ns = sampler_doubt_ns(&placement->sampler);
    size_t next = 0;
    VECTOR_EACH (stretch, mending->stretches) {
        struct stratum_tally *tally = &mending->strata.items[stretch->stratum];
        double length_ns = (double)stretch_length_ns(stretch);
        bool was_seen = stretch->was_read || stretch->is_certain;
        for (; next < samples->count && samples->items[next].time_ns < stretch->end_ns; next++) {
            tally->weight_ns += (double)samples->items[next].extent_ns;
            was_seen |= stretch->is_sampled;
        }
        tally->sampled_ns += stretch->is_sampled ? length_ns : 0;
        tally->blocked_ns += stretch->state == STATE_BLOCKED ? length_ns : 0;
        if (stretch->reading || stretch->is_certain)
            tally->most_blocked_ns += length_ns + (double)doubt_ns;
        if (!was_seen && is_at_edge(mending->stretches, stretch) &&
            stretch_length_ns(stretch) <= doubt_ns) {
            tally->doubtful_ns[stretch->state] += length_ns;
            VECTOR_PUSH(&mending->doubtful, stretch);
        }
    }
}

static bool has_room_for_sleep(const struct stratum_tally *tally)
{
    return tally->most_blocked_ns > tally->blocked_ns;
}

// A stratum with no sample never gains running time. With no sampler of running stacks, none
// changes.
static void find_shortfalls(struct mending *mending)
{
    double shared_ns = 0, weight_ns = 0;
    bool has_samples = false;
    VECTOR_EACH (tally, &mending->strata) {
        has_samples |= tally->weight_ns > 0;
        if (has_room_for_sleep(tally)) {
            shared_ns += tally->sampled_ns;
            weight_ns += tally->weight_ns;
        } else if (tally->weight_ns > 0) {
            tally->shortfall_ns = tally->blocked_ns - tally->most_blocked_ns;
            shared_ns -= tally->shortfall_ns;
        }
    }
    VECTOR_EACH (tally, &mending->strata)
        if (has_room_for_sleep(tally) && has_samples)
            tally->shortfall_ns =
                MAX(shared_ns * tally->weight_ns / MAX(weight_ns, 1) - tally->sampled_ns,
                    tally->blocked_ns - tally->most_blocked_ns);
}

static void mend(struct stratum_tally *tally, struct stretch *stretch)
{
    bool lacks_running = tally->shortfall_ns > 0;
    if (stretch->state != (lacks_running ? STATE_BLOCKED : STATE_RUNNING))
        return;
    double length_ns = (double)stretch_length_ns(stretch);
    tally->due_ns += length_ns * fabs(tally->shortfall_ns) / tally->doubtful_ns[stretch->state];
    if (tally->due_ns < length_ns / 2)
        return;
    tally->due_ns -= length_ns;
    stretch->state = lacks_running ? STATE_RUNNING : STATE_BLOCKED;
    stretch->is_sampled = lacks_running;
    stretch->reading = NULL;
}

void polled_states_mend(const struct placement *placement, size_t stratum_count,
                        stretch_list *stretches)
{
    struct mending mending = {.stretches = stretches};
    VECTOR_EXTEND(&mending.strata, stratum_count);
    tally_strata(&mending, placement);
    find_shortfalls(&mending);
    VECTOR_EACH (stretch, &mending.doubtful)
        mend(&mending.strata.items[(*stretch)->stratum], *stretch);
    VECTOR_FREE(&mending.strata);
    VECTOR_FREE(&mending.doubtful);
}

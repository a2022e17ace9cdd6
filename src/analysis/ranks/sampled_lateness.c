// sampled_lateness.c: lateness, from the time that ranks were sampled in calls that wait for
// others.
//
// What all ranks spend there is the exchange itself, and the rank that spends least is the one that
// was waited for. But ranks that take turns at being late all spend the same. So a stretch in which
// every rank but one waits, for longer than sampling can blur, is that one's turn, and is not part
// of what they have in common. Start-up is compared apart.
//
//     rank 0 waits   [  600  ]      [30]      [30]      [30]     600 at start-up, then 90
//     rank 1 waits             [30]      [30]                    60
//
// Rank 1 started 600 late. After that its delay is 90 and rank 0's is 60, and nothing remains.
#include "analysis/durations.h"
#include "analysis/ranks/lateness.h"
#include "model/windows.h"

#include <math.h>

// A difference between ranks of fewer samples than the first means nothing; nor does a turn that is
// no longer than the second.
enum { LEAST_SAMPLES = 4, BLURRED_SAMPLES = 2 };
enum { MANY_WAITS = 10 };

// Each list goes by the order of the comparison's ranks.
typedef VECTOR(int64_t) time_list;

static size_t index_of(const struct rank_comparison *comparison, int32_t rank)
{
    return (size_t)(rank_total_of(comparison, rank) - comparison->ranks.items);
}

static int64_t length_ns(const struct rank_stretch *wait)
{
    return wait->end_ns - wait->start_ns;
}

static bool is_clear(int64_t time_ns, int64_t period_ns)
{
    return time_ns / BLURRED_SAMPLES > period_ns;
}

// Of one rank's waits. Setting up takes many brief exchanges, so only clear waits are counted off.
// But the first of a few may lie anywhere in the run, so it must then be in the first quarter of
// all.
static void mark_early(const struct rank_stretch *waits, size_t count, int64_t period_ns,
                       bool *is_early)
{
    size_t clear_count = 0, position = 0;
    for (size_t i = 0; i < count; i++)
        clear_count += is_clear(length_ns(&waits[i]), period_ns);
    size_t end = clear_count >= MANY_WAITS ? count : MAX(count / 4, 1);
    for (size_t i = 0; i < end && is_early_wait(position, clear_count); i++) {
        is_early[i] = true;
        position += is_clear(length_ns(&waits[i]), period_ns);
    }
}

// When the last wait that is start-up ends; INT64_MIN if there is none.
static int64_t find_start_up_end(const struct trace *trace, const rank_stretch_list *waits)
{
    AUTO_FREE bool *is_early = memory_new(waits->count, sizeof *is_early);
    for (size_t first = 0, end = 0; first < waits->count; first = end) {
        while (end < waits->count && waits->items[end].rank == waits->items[first].rank)
            end++;
        mark_early(&waits->items[first], end - first, trace->sample_period_ns, &is_early[first]);
    }
    struct later_waits later = {0};
    for (size_t i = 0; i < waits->count; i++)
        if (!is_early[i])
            later_waits_add(&later, length_ns(&waits->items[i]));
    int64_t end_ns = INT64_MIN;
    for (size_t i = 0; i < waits->count; i++)
        if (is_early[i] && is_start_up(trace, later, length_ns(&waits->items[i])))
            end_ns = MAX(end_ns, waits->items[i].end_ns);
    return end_ns;
}

// Adds up each rank's waits, and takes those of start-up out of the list.
static void add_up(const struct rank_comparison *comparison, const struct trace *trace,
                   rank_stretch_list *waits, time_list *start_up_ns, time_list *steady_ns)
{
    int64_t start_up_end_ns = find_start_up_end(trace, waits);
    size_t kept = 0;
    VECTOR_EACH (wait, waits) {
        bool is_steady = wait->start_ns >= start_up_end_ns;
        total_add(&(is_steady ? steady_ns : start_up_ns)->items[index_of(comparison, wait->rank)],
                  length_ns(wait));
        if (is_steady)
            waits->items[kept++] = *wait;
    }
    waits->count = kept;
}

// A rank begins to wait, with a step of 1, or stops, with -1.
struct change {
    int64_t time_ns, step, index;
};

static int compare_changes(const void *left_pointer, const void *right_pointer)
{
    const struct change *left = left_pointer, *right = right_pointer;
    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left->step, right->step);
}

static void find_turns(const struct rank_comparison *comparison, const rank_stretch_list *waits,
                       int64_t period_ns, time_list *turns_ns)
{
    AUTO_VECTOR VECTOR(struct change) changes = {0};
    VECTOR_EACH (wait, waits) {
        int64_t index = (int64_t)index_of(comparison, wait->rank);
        VECTOR_PUSH(&changes,
                    (struct change){.time_ns = wait->start_ns, .step = 1, .index = index});
        VECTOR_PUSH(&changes, (struct change){.time_ns = wait->end_ns, .step = -1, .index = index});
    }
    VECTOR_SORT(&changes, compare_changes);
    // Of the ranks that are not waiting. When there is one, the sum is its index.
    int64_t count = (int64_t)comparison->ranks.count, index_sum = count * (count - 1) / 2;
    for (size_t i = 0; i + 1 < changes.count; i++) {
        const struct change *change = &changes.items[i];
        int64_t time_ns = change[1].time_ns - change->time_ns;
        count -= change->step;
        index_sum -= change->step * change->index;
        if (count == 1 && is_clear(time_ns, period_ns))
            total_add(&turns_ns->items[index_sum], time_ns);
    }
}

struct spread {
    size_t least, most;
    int64_t width_ns;
};

// Adds each rank's excess over the least to its waiting. Unless the spread is within `noise_ns`,
// which gives it no width, that was waiting for the rank with the least.
static struct spread share_out(struct rank_comparison *comparison, const time_list *times_ns,
                               int64_t noise_ns)
{
    struct spread spread = {0};
    for (size_t i = 0; i < times_ns->count; i++) {
        spread.least = times_ns->items[i] < times_ns->items[spread.least] ? i : spread.least;
        spread.most = times_ns->items[i] > times_ns->items[spread.most] ? i : spread.most;
    }
    int64_t least_ns = times_ns->items[spread.least];
    if (times_ns->items[spread.most] - least_ns >= noise_ns)
        spread.width_ns = times_ns->items[spread.most] - least_ns;
    for (size_t i = 0; i < times_ns->count; i++) {
        int64_t excess_ns = times_ns->items[i] - least_ns;
        total_add(&comparison->ranks.items[i].waiting_ns, excess_ns);
        total_add(&comparison->ranks.items[spread.least].waited_for_ns,
                  spread.width_ns ? excess_ns : 0);
    }
    return spread;
}

// Every other rank waited through a rank's turns. What then remains of their waits is still to
// share.
static void give_turns(struct rank_comparison *comparison, const time_list *turns_ns,
                       time_list *steady_ns)
{
    int64_t all_ns = 0;
    VECTOR_EACH (turn_ns, turns_ns)
        total_add(&all_ns, *turn_ns);
    for (size_t i = 0; i < turns_ns->count; i++) {
        struct rank_total *total = &comparison->ranks.items[i];
        total->delay_ns = turns_ns->items[i];
        total->waiting_ns = all_ns - turns_ns->items[i];
        steady_ns->items[i] -= total->waiting_ns;
        if (__builtin_mul_overflow(total->delay_ns, turns_ns->count - 1, &total->waited_for_ns))
            total->waited_for_ns = INT64_MAX;
    }
}

// Each end of a wait is uncertain by a sample, and those errors add up as a random walk's steps do.
static int64_t noise_ns(size_t wait_count, int64_t period_ns)
{
    double noise = MAX(LEAST_SAMPLES, 2 * sqrt((double)wait_count)) * (double)period_ns;
    return noise < (double)INT64_MAX ? (int64_t)noise : INT64_MAX;
}

void lateness_from_samples(struct rank_comparison *comparison, const struct trace *trace,
                           rank_stretch_list *waits)
{
    AUTO_VECTOR time_list start_up_ns = {0};
    AUTO_VECTOR time_list steady_ns = {0};
    AUTO_VECTOR time_list turns_ns = {0};
    size_t rank_count = comparison->ranks.count;
    VECTOR_EXTEND(&start_up_ns, rank_count);
    VECTOR_EXTEND(&steady_ns, rank_count);
    VECTOR_EXTEND(&turns_ns, rank_count);
    comparison->is_sampled = true;
    comparison->matched_count = NO_NUMBER;
    VECTOR_EACH (total, &comparison->ranks)
        total->collectives = total->last_to_arrive = NO_NUMBER;
    if (rank_count < 2)
        return;

    int64_t period_ns = trace->sample_period_ns;
    rank_stretches_unite(waits);
    add_up(comparison, trace, waits, &start_up_ns, &steady_ns);
    find_turns(comparison, waits, period_ns, &turns_ns);
    give_turns(comparison, &turns_ns, &steady_ns);
    struct spread steady =
        share_out(comparison, &steady_ns, noise_ns(waits->count / rank_count, period_ns));
    total_add(&comparison->ranks.items[steady.least].delay_ns, steady.width_ns);
    struct spread start = share_out(comparison, &start_up_ns, noise_ns(1, period_ns));
    comparison->ranks.items[start.least].start_up_ns = start.width_ns;
}

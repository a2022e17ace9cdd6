// collective_lateness.c: lateness, from each rank's part in each collective.
//
// All parts end together, so the shortest is that of the rank that came last, and the others'
// excess over it is waiting. Only lengths are compared, so the hosts' clocks need not agree.
//
// Example: parts of 9, 7 and 2 ms. Rank 0 waited for 7 ms and rank 1 for 5. Rank 2 was waited for
// for 12 ms in all, and its delay is 7 ms.
#include "analysis/durations.h"
#include "analysis/ranks/lateness.h"
#include "base/bisect.h"
#include "model/windows.h"

// Collectives with no sequence number all have NO_NUMBER, and are told apart by their ordinal.
struct match_key {
    int64_t sequence;
    string_id group;
    uint32_t is_point;
    uint32_t window, ordinal;
};

struct match {
    const struct arrival *last; // The shortest.
    int64_t longest_ns;
    size_t rank_count;
    bool is_early;
};

struct matching {
    const struct trace *trace;
    const struct arrival *arrivals; // By rank, then start.
    size_t count;
    uint32_t *windows, *numbers; // For each arrival: its window, and its number in `matches`.
    struct map matches;
};

static void matching_deinit(struct matching *matching)
{
    free(matching->windows);
    free(matching->numbers);
    map_deinit(&matching->matches);
}

static int64_t length_ns(const struct arrival *arrival)
{
    return arrival->end_ns - arrival->start_ns;
}

static int64_t delay_ns(const struct match *match)
{
    return match->longest_ns - length_ns(match->last);
}

static int compare_arrivals(const void *left_row, const void *right_row)
{
    const struct arrival *left = left_row, *right = right_row;
    if (left->rank != right->rank)
        return COMPARE(left->rank, right->rank);
    return left->start_ns != right->start_ns ? COMPARE(left->start_ns, right->start_ns)
                                             : COMPARE(left->end_ns, right->end_ns);
}

// Windows are paired by their order, unless some rank lacks one. Then only the clocks can tell.
static bool ranks_differ_in_windows(const struct rank_comparison *comparison,
                                    const struct trace *trace)
{
    size_t count = 0;
    VECTOR_EACH (total, &comparison->ranks) {
        AUTO_VECTOR rank_stretch_list windows = {0};
        windows_of_rank(trace, total->rank, &windows);
        if (count && windows.count != count)
            return true;
        count = windows.count;
    }
    return false;
}

static void find_windows(struct matching *matching, bool by_clock)
{
    AUTO_VECTOR rank_stretch_list windows = {0};
    for (size_t i = 0; i < matching->count; i++) {
        const struct arrival *arrival = &matching->arrivals[i];
        if (!i || arrival->rank != arrival[-1].rank) {
            windows.count = 0;
            windows_of_rank(matching->trace, by_clock ? NO_RANK : arrival->rank, &windows);
        }
        matching->windows[i] =
            (uint32_t)BISECT(at, windows.count - 1, windows.items[at].end_ns < arrival->start_ns);
    }
}

// Where the arrivals of one rank in one window end.
static size_t find_run_end(const struct matching *matching, size_t first)
{
    size_t end = first;
    while (end < matching->count && matching->windows[end] == matching->windows[first] &&
           matching->arrivals[end].rank == matching->arrivals[first].rank)
        end++;
    return end;
}

static void match_run(struct matching *matching, size_t first, size_t end)
{
    SCOPED(map) ordinals = MAP_OF(struct match_key, uint32_t);
    for (size_t i = first; i < end; i++) {
        const struct arrival *arrival = &matching->arrivals[i];
        struct match_key key = {.sequence = arrival->sequence,
                                .group = arrival->group,
                                .is_point = arrival->is_point,
                                .window = matching->windows[i]};
        key.ordinal = (*(uint32_t *)map_ensure(&ordinals, &key))++;
        matching->numbers[i] = map_intern(&matching->matches, &key);
        struct match *match = map_value(&matching->matches, matching->numbers[i]);
        if (!match->rank_count++ || length_ns(arrival) < length_ns(match->last))
            match->last = arrival;
        match->longest_ns = MAX(match->longest_ns, length_ns(arrival));
    }
}

// A rank whose profiler began first has collectives that match none, and those do not count.
static void mark_early(struct matching *matching, size_t first, size_t end)
{
    for (size_t i = first, position = 0; i < end && is_early_wait(position, end - first); i++) {
        struct match *match = map_value(&matching->matches, matching->numbers[i]);
        match->is_early |= match->last == &matching->arrivals[i];
        position += match->rank_count > 1;
    }
}

static void for_each_run(struct matching *matching,
                         void (*visit)(struct matching *matching, size_t first, size_t end))
{
    for (size_t first = 0, end; first < matching->count; first = end) {
        end = find_run_end(matching, first);
        visit(matching, first, end);
    }
}

// A series that is matched by order should have the same ranks in its every collective.
static bool has_uneven_series(const struct map *matches)
{
    for (size_t i = 0; i < matches->count; i++) {
        struct match_key key = *(const struct match_key *)map_key(matches, i);
        key.ordinal = 0;
        const struct match *first = map_find(matches, &key), *match = map_value(matches, i);
        if (key.sequence == NO_NUMBER && !key.is_point && first->rank_count != match->rank_count)
            return true;
    }
    return false;
}

static void add_delays(struct rank_comparison *comparison, const struct matching *matching)
{
    struct later_waits later = {0};
    for (size_t i = 0; i < matching->matches.count; i++) {
        const struct match *match = map_value(&matching->matches, i);
        if (match->rank_count > 1 && !match->is_early)
            later_waits_add(&later, delay_ns(match));
    }
    for (size_t i = 0; i < matching->matches.count; i++) {
        const struct match *match = map_value(&matching->matches, i);
        if (match->rank_count < 2)
            continue;
        struct rank_total *late = rank_total_of(comparison, match->last->rank);
        bool is_skew = match->is_early && is_start_up(matching->trace, later, delay_ns(match));
        total_add(is_skew ? &late->start_up_ns : &late->delay_ns, delay_ns(match));
        late->last_to_arrive++;
        comparison->matched_count++;
    }
}

void lateness_from_collectives(struct rank_comparison *comparison, const struct trace *trace,
                               struct rank_digest *digest)
{
    VECTOR_SORT(&digest->arrivals, compare_arrivals);
    SCOPED(matching) matching = {.trace = trace,
                                 .arrivals = digest->arrivals.items,
                                 .count = digest->arrivals.count,
                                 .matches = MAP_OF(struct match_key, struct match)};
    matching.windows = memory_new(matching.count, sizeof *matching.windows);
    matching.numbers = memory_new(matching.count, sizeof *matching.numbers);
    find_windows(&matching, ranks_differ_in_windows(comparison, trace));
    for_each_run(&matching, match_run);
    for_each_run(&matching, mark_early);
    for (size_t i = 0; i < matching.count; i++) {
        const struct arrival *arrival = &matching.arrivals[i];
        const struct match *match = map_value(&matching.matches, matching.numbers[i]);
        struct rank_total *own = rank_total_of(comparison, arrival->rank);
        int64_t excess_ns = length_ns(arrival) - length_ns(match->last);
        own->collectives++;
        total_add(&own->waiting_ns, excess_ns);
        total_add(&rank_total_of(comparison, match->last->rank)->waited_for_ns, excess_ns);
    }
    add_delays(comparison, &matching);
    comparison->has_uneven_counts = has_uneven_series(&matching.matches);
}

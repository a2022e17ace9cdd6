#include "analysis/diff/diff_repeats.h"

#include "analysis/durations.h"

void diff_repeats_init(struct diff_repeats *repeats)
{
    *repeats = (struct diff_repeats){.by_name = MAP_OF(string_id, struct diff_repeat),
                                     .ranked_names = SET_OF(int64_t[3])};
}

void diff_repeats_deinit(struct diff_repeats *repeats)
{
    map_deinit(&repeats->by_name);
    map_deinit(&repeats->ranked_names);
    VECTOR_FREE(&repeats->largest_first);
}

void diff_repeats_add(struct diff_repeats *repeats, enum diff_side side, struct span_total total)
{
    if (total.count <= 0 || total.time_ns <= 0)
        return;
    struct diff_repeat *repeat = map_ensure(&repeats->by_name, &total.name);
    size_t known = repeats->ranked_names.count;
    repeat->name = total.name;
    repeat->rank_count[side] +=
        map_intern(&repeats->ranked_names, (int64_t[3]){side, total.rank, total.name}) == known;
    total_add(&repeat->time_ns[side], total.time_ns);
    total_add(&repeat->count[side], total.count);
}

static int compare_repeats(const void *left_row, const void *right_row)
{
    const struct diff_repeat *left = left_row, *right = right_row;
    int order = COMPARE((double)right->time_ns[DIFF_BEFORE] + (double)right->time_ns[DIFF_AFTER],
                        (double)left->time_ns[DIFF_BEFORE] + (double)left->time_ns[DIFF_AFTER]);
    return order ? order : COMPARE(left->name, right->name);
}

void diff_repeats_finish(struct diff_repeats *repeats)
{
    for (size_t i = 0; i < repeats->by_name.count; i++) {
        const struct diff_repeat *repeat = map_value(&repeats->by_name, i);
        if (repeat->count[DIFF_BEFORE] && repeat->count[DIFF_AFTER] &&
            (diff_repeat_count_per_rank(repeat, DIFF_BEFORE) >= 2 ||
             diff_repeat_count_per_rank(repeat, DIFF_AFTER) >= 2))
            VECTOR_PUSH(&repeats->largest_first, *repeat);
    }
    VECTOR_SORT(&repeats->largest_first, compare_repeats);
}

// diff_repeats.h: the spans that two runs repeat, such as requests or steps.
//
// A run of fixed length takes as long however slow it is, and shows a regression only here:
//
//     before   [request][request][request][request]      4 of 10 ms
//     after    [request.........][request.........]      2 of 20 ms
#pragma once
#include "model/trace.h"

enum diff_side { DIFF_BEFORE, DIFF_AFTER };

// The closed spans of one name.
struct diff_repeat {
    string_id name;
    int64_t time_ns[2], count[2]; // By side, over all ranks.
    int64_t rank_count[2];
};

struct diff_repeats {
    struct map by_name, ranked_names;
    // Those that both runs have, and one of them repeats. Set by `diff_repeats_finish`.
    VECTOR(struct diff_repeat) largest_first;
};

struct span_total {
    int64_t rank, time_ns, count;
    string_id name;
};

void diff_repeats_init(struct diff_repeats *repeats);
void diff_repeats_deinit(struct diff_repeats *repeats);
void diff_repeats_add(struct diff_repeats *repeats, enum diff_side side, struct span_total total);
void diff_repeats_finish(struct diff_repeats *repeats);

static inline double diff_repeat_count_per_rank(const struct diff_repeat *repeat,
                                                enum diff_side side)
{
    return (double)repeat->count[side] / (double)repeat->rank_count[side];
}

static inline bool diff_repeat_counts_differ(const struct diff_repeat *repeat)
{
    return diff_repeat_count_per_rank(repeat, DIFF_BEFORE) !=
           diff_repeat_count_per_rank(repeat, DIFF_AFTER);
}

// durations.h: sums and percentiles of lengths of time.
#pragma once
#include "base/vector.h"

#include <stdint.h>

typedef VECTOR(int64_t) duration_list;

void durations_sort(duration_list *durations);

// Of a sorted list, by nearest rank, so that it is a value which occurred. NO_NUMBER if empty.
int64_t durations_percentile(const duration_list *sorted, unsigned percent);

// Adds to a total, which stops at the largest value rather than overflow.
static inline void total_add(int64_t *total, int64_t more)
{
    if (__builtin_add_overflow(*total, more, total))
        *total = more > 0 ? INT64_MAX : -INT64_MAX;
}

// 0 where the whole is.
static inline double share_of(int64_t part, int64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

#include "analysis/durations.h"

#include "model/host.h"

static int compare_durations(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

void durations_sort(duration_list *durations)
{
    VECTOR_SORT(durations, compare_durations);
}

int64_t durations_percentile(const duration_list *sorted, unsigned percent)
{
    size_t rank = (sorted->count * percent + 99) / 100;
    return sorted->count ? sorted->items[rank ? rank - 1 : 0] : NO_NUMBER;
}

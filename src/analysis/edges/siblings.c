#include "analysis/edges/siblings.h"

#include "analysis/durations.h"
#include "base/clock.h"

static const int64_t LONGEST_BREAK_NS = 10 * MILLISECOND_NS;
static const double LEAST_AWAKE_SHARE = 0.8;

void siblings_deinit(struct siblings *siblings)
{
    VECTOR_FREE(&siblings->is_busy);
}

static bool is_mostly_awake(const struct trace *trace, uint32_t thread)
{
    struct row_range rows = trace->threads.items[thread].activities;
    int64_t awake_ns = 0, all_ns = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        const struct activity *activity = &trace->activities.items[rows.first + i];
        int64_t length_ns = activity->end_ns - activity->start_ns;
        total_add(&all_ns, length_ns);
        total_add(&awake_ns, activity->state == STATE_BLOCKED ? 0 : length_ns);
    }
    return share_of(awake_ns, all_ns) >= LEAST_AWAKE_SHARE;
}

int64_t siblings_measure_lead(struct siblings *siblings, const struct activity *wait,
                              uint32_t child)
{
    if (siblings->parent_plus_one != wait->thread + 1 ||
        wait->start_ns - siblings->waiting.end_ns > LONGEST_BREAK_NS)
        siblings->waiting.start_ns = wait->start_ns;
    siblings->parent_plus_one = wait->thread + 1;
    siblings->waiting.end_ns = wait->end_ns;
    if (child == NO_ROW)
        return 0;
    VECTOR_EXTEND(&siblings->is_busy, (size_t)child + 1);
    uint8_t *answer = &siblings->is_busy.items[child];
    *answer = *answer ? *answer : 1 + is_mostly_awake(siblings->trace, child);
    return *answer > 1 ? wait->start_ns - siblings->waiting.start_ns : 0;
}

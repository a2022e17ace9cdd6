#include "import/tally.h"

// Leaves room for the sums that views take.
#define TOTAL_LIMIT (INT64_C(1) << 60)

void tally_deinit(struct tally *tally)
{
    VECTOR_FREE(&tally->thread_ends_ns);
}

void tally_add(struct tally *tally, struct activity activity, int64_t length_ns, int64_t offset)
{
    if (length_ns < 0 || length_ns > TOTAL_LIMIT - tally->total_ns || activity.samples < 0 ||
        activity.samples > TOTAL_LIMIT - tally->total_samples) {
        trace_note_damage(tally->trace, "stacks with a negative or absurd count were skipped", 1,
                          offset);
        trace_count_fact(tally->trace, "skipped_events", 1);
        return;
    }
    if (!length_ns && !activity.samples)
        return;
    tally->total_ns += length_ns;
    tally->total_samples += activity.samples;
    VECTOR_EXTEND(&tally->thread_ends_ns, (size_t)activity.thread + 1);
    int64_t *end_ns = &tally->thread_ends_ns.items[activity.thread];
    activity.start_ns = activity.start_ns > *end_ns ? activity.start_ns : *end_ns;
    activity.end_ns = *end_ns = activity.start_ns + length_ns;
    VECTOR_PUSH(&tally->trace->activities, activity);
}

uint32_t tally_anonymous_thread(struct trace *trace)
{
    return trace_add_thread(trace, trace_add_process(trace, NO_NUMBER, 0), NO_NUMBER, 0);
}

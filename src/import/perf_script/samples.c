#include "import/perf_script/samples.h"

#include "base/clock.h"
#include "base/text.h"
#include "import/tally.h"

#include <math.h>
#include <sys/param.h>

#define PERIOD_LIMIT_NS (3600 * SECOND_NS)

// The share of strides that may be too fast by accident, and how much a processor's speed varies.
#define FREAK_SHARE 0.02
#define PACE_TOLERANCE 1.3

// perf starts a thread with a period of 1, and takes some samples to reach the rate asked for.
#define BURST_STRIDE_NS (200 * MICROSECOND_NS)
enum { BURST_LIMIT = 32, STRIDES_AFTER_BURST = 8 };

// From the worst measure of time to the best.
enum event_kind { EVENT_COUNT, EVENT_REFERENCE_CYCLES, EVENT_CYCLES, EVENT_CLOCK };

// A name may have a unit before it and modifiers after it: "cpu_core/cycles/P", "cycles:u".
static enum event_kind event_kind(const struct trace *trace, string_id event)
{
    const char *name = trace_text(trace, event);
    if (strstr(name, "cpu-clock") || strstr(name, "task-clock"))
        return EVENT_CLOCK;
    if (text_starts_with(name, "cycles") || strstr(name, "/cycles") || strstr(name, "cpu-cycles"))
        return EVENT_CYCLES;
    return strstr(name, "ref-cycles") ? EVENT_REFERENCE_CYCLES : EVENT_COUNT;
}

// Samples of different events cannot be added up, so only the best measure of time is kept. A
// processor with two kinds of core has a cycle counter for each, and both are kept.
static enum event_kind keep_one_event(struct trace *trace, perf_sample_list *samples)
{
    string_id event = samples->items[0].event;
    enum event_kind kind = event_kind(trace, event);
    VECTOR_EACH (sample, samples)
        if (sample->event != event && event_kind(trace, sample->event) > kind) {
            event = sample->event;
            kind = event_kind(trace, event);
        }
    size_t kept = 0;
    VECTOR_EACH (sample, samples)
        if (sample->event == event ||
            (kind == EVENT_CYCLES && event_kind(trace, sample->event) == kind))
            samples->items[kept++] = *sample;
    AUTO_FREE char *message =
        memory_format("samples of events other than %s were left out", trace_text(trace, event));
    if (kept < samples->count)
        trace_remark(trace, message, (int64_t)(samples->count - kept));
    samples->count = kept;
    if (event)
        trace_set_text_fact(trace, "event", trace_text(trace, event));
    return kind;
}

static int compare_samples(const void *left, const void *right)
{
    const struct perf_sample *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->offset, b->offset);
}

static double events_in(const struct perf_sample *sample)
{
    return sample->period > 0 ? (double)sample->period : 1;
}

// How many of one thread's first samples came at over twice the rate of those that follow them.
static size_t measure_burst(const struct perf_sample *samples, size_t count)
{
    size_t length = 0;
    int64_t longest_ns = 0;
    if (count < 2 || samples[1].time_ns - samples[0].time_ns > BURST_STRIDE_NS)
        return 0;
    for (size_t last = 1; last + 1 < count && last < BURST_LIMIT; last++) {
        int64_t next_ns = INT64_MAX;
        longest_ns = MAX(longest_ns, samples[last].time_ns - samples[last - 1].time_ns);
        for (size_t i = last + 1; i < count && i <= last + STRIDES_AFTER_BURST; i++)
            next_ns = MIN(next_ns, samples[i].time_ns - samples[i - 1].time_ns);
        length = longest_ns < next_ns / 2 ? last + 1 : length;
    }
    return length;
}

// Where periods are printed, they already tell how little such samples stand for.
static void mark_bursts(perf_sample_list *samples)
{
    for (size_t first = 0, end = 0; first < samples->count; first = end) {
        struct perf_sample *items = samples->items;
        while (end < samples->count && items[end].thread == items[first].thread)
            end++;
        size_t length = items[first].period > 0 ? 0 : measure_burst(&items[first], end - first);
        for (size_t i = first; i < first + length; i++)
            items[i].is_in_burst = true;
    }
}

// From one of a thread's samples to its next.
struct stride {
    double time_ns, events;
};

static double pace_ns(struct stride stride)
{
    return stride.time_ns / stride.events;
}

static int compare_paces(const void *left, const void *right)
{
    return COMPARE(pace_ns(*(const struct stride *)left), pace_ns(*(const struct stride *)right));
}

// The time that one event takes while a thread runs; 0 if no thread has two samples. Waiting only
// ever slows a stride, so this is the mean of the fastest. On a busy machine those are few.
static double usual_pace_ns(const perf_sample_list *samples)
{
    AUTO_VECTOR VECTOR(struct stride) strides = {0};
    VECTOR_EACH (sample, samples)
        if (sample > samples->items && sample[-1].thread == sample->thread &&
            sample[-1].time_ns < sample->time_ns && !sample->is_in_burst)
            VECTOR_PUSH(&strides, (struct stride){(double)(sample->time_ns - sample[-1].time_ns),
                                                  events_in(sample)});
    VECTOR_SORT(&strides, compare_paces);
    struct stride fast = {0};
    double all_events = 0, slowest_ns = INFINITY;
    VECTOR_EACH (stride, &strides)
        all_events += stride->events;
    VECTOR_EACH (stride, &strides) {
        if (pace_ns(*stride) > slowest_ns)
            break;
        fast = (struct stride){fast.time_ns + stride->time_ns, fast.events + stride->events};
        if (fast.events > FREAK_SHARE * all_events)
            slowest_ns = fmin(slowest_ns, PACE_TOLERANCE * pace_ns(*stride));
    }
    return strides.count ? pace_ns(fast) : 0;
}

// The time that one event stands for, or 0 if that cannot be told. A clock counts nanoseconds.
static double find_pace_ns(struct trace *trace, perf_sample_list *samples, enum event_kind kind,
                           bool is_timed)
{
    bool is_stated = kind == EVENT_CLOCK;
    double most_events = 0;
    VECTOR_EACH (sample, samples) {
        is_stated &= sample->period > 0;
        most_events = fmax(most_events, events_in(sample));
    }
    if (kind == EVENT_COUNT || !(is_stated || is_timed))
        return 0;
    if (!is_stated)
        mark_bursts(samples);
    double pace = is_stated ? 1 : usual_pace_ns(samples);
    if (pace <= 0 || pace * most_events > PERIOD_LIMIT_NS)
        return 0;
    if (!is_stated)
        trace_remark(trace, "times are estimates, from the time between samples", 0);
    return pace;
}

// One in a burst stands for the time since the last; the burst's first, for that until the next.
static int64_t length_of(const perf_sample_list *samples, const struct perf_sample *sample,
                         double pace)
{
    if (!sample->is_in_burst)
        return llround(fmax(pace * events_in(sample), 1));
    bool is_first = sample == samples->items || sample[-1].thread != sample->thread;
    return MAX(sample[is_first].time_ns - sample[is_first - 1].time_ns, 1);
}

// A sample stands for the period before it, moved later if need be so as not to overlap the last.
static void add_times(struct trace *trace, const perf_sample_list *samples, double pace,
                      bool is_timed)
{
    SCOPED(tally) tally = {trace};
    VECTOR_EACH (sample, samples) {
        int64_t length_ns = length_of(samples, sample, pace);
        tally_add(&tally,
                  (struct activity){.start_ns = is_timed ? sample->time_ns - length_ns : 0,
                                    .samples = 1,
                                    .thread = sample->thread,
                                    .stack = sample->stack,
                                    .state = STATE_RUNNING},
                  length_ns, sample->offset);
    }
    trace->abilities = TRACE_HAS_DURATIONS | (is_timed ? TRACE_HAS_TIMELINE : 0);
    trace->sample_period_ns = tally.total_ns / (int64_t)samples->count;
}

// A sample counts once for each event of its period. `event_sampling_rate` is the mean period of
// the events, and not of the samples, since the variance of a count is that many times the count.
static void add_counts(struct trace *trace, const perf_sample_list *samples)
{
    SCOPED(tally) tally = {trace};
    double squares = 0;
    VECTOR_EACH (sample, samples) {
        int64_t events = MAX(sample->period, 1), known = tally.total_samples;
        tally_add(
            &tally,
            (struct activity){.samples = events, .thread = sample->thread, .stack = sample->stack},
            events, sample->offset);
        squares += pow((double)(tally.total_samples - known), 2);
    }
    if (tally.total_samples <= (int64_t)trace->activities.count)
        return;
    trace_count_fact(trace, "event_sampling_rate", llround(squares / (double)tally.total_samples));
    string_id event = samples->items->event;
    AUTO_FREE char *message =
        memory_format("\"samples\" are counts of %s: each sample weighs as much as its period",
                      event ? trace_text(trace, event) : "events");
    trace_remark(trace, message, 0);
}

void perf_samples_add(struct trace *trace, perf_sample_list *samples)
{
    enum event_kind kind = keep_one_event(trace, samples);
    VECTOR_SORT(samples, compare_samples);
    bool is_timed = true;
    VECTOR_EACH (sample, samples)
        is_timed &= sample->time_ns != NO_NUMBER;
    double pace = find_pace_ns(trace, samples, kind, is_timed);
    if (pace > 0)
        add_times(trace, samples, pace, is_timed);
    else
        add_counts(trace, samples);
}

#include "analysis/summary/live_events.h"

#include "analysis/spans/span_groups.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/units.h"

#include <sys/param.h>

struct span_total {
    int64_t covered_ns, open_count;
    int64_t whole_count, whole_ns, longest_ns; // Of those that began and ended in the window.
};

static int compare_shares(const void *left, const void *right)
{
    return COMPARE(((const struct finding *)right)->share, ((const struct finding *)left)->share);
}

void live_summary_add_section(struct live_summary *live, struct finding_section section,
                              size_t row_limit)
{
    VECTOR_SORT(&section.findings, compare_shares);
    section.findings.count = MIN(section.findings.count, row_limit);
    if (section.findings.count)
        VECTOR_PUSH(&live->findings.sections, section);
    else
        VECTOR_FREE(&section.findings);
}

static void add_span(struct span_total *total, const struct span *span, struct interval window)
{
    bool is_open = span->flags & SPAN_IS_UNCLOSED;
    int64_t end_ns = is_open ? window.end_ns : MIN(span->end_ns, window.end_ns);
    total->covered_ns += MAX(end_ns - MAX(span->start_ns, window.start_ns), 0);
    total->open_count += is_open;
    if (is_open || span->start_ns <= window.start_ns)
        return;
    total->whole_count++;
    total->whole_ns += span->end_ns - span->start_ns;
    total->longest_ns = MAX(total->longest_ns, span->end_ns - span->start_ns);
}

// "150 x 18.0 ms, longest 31.0 ms, 1 open"
static string_id describe_spans(const struct trace *trace, const struct span_total *total)
{
    SCOPED(buffer) text = {0};
    if (total->whole_count)
        buffer_format(&text, "%s x %s", units_count(total->whole_count).text,
                      units_duration(total->whole_ns / total->whole_count).text);
    if (total->whole_count > 1)
        buffer_format(&text, ", longest %s", units_duration(total->longest_ns).text);
    if (total->open_count)
        buffer_format(&text, "%s%s open", text.size ? ", " : "",
                      units_count(total->open_count).text);
    return trace_intern(trace, buffer_text(&text));
}

void live_summary_add_spans(struct live_summary *live, size_t row_limit)
{
    const struct trace *trace = live->trace;
    SCOPED(map) totals = MAP_OF(string_id, struct span_total);
    VECTOR_EACH (span, &trace->spans)
        if (span->kind == SPAN_ANNOTATION || span->kind == SPAN_PROBE)
            add_span(map_ensure(&totals, &(string_id){span_group_name(trace, span)}), span,
                     live->window);
    struct finding_section section = {trace_intern(trace, "Spans, by elapsed time:")};
    for (size_t i = 0; i < totals.count; i++) {
        const struct span_total *total = map_value(&totals, i);
        VECTOR_PUSH(&section.findings,
                    (struct finding){.share = share_of(total->covered_ns, live->length_ns),
                                     .names = {*(const string_id *)map_key(&totals, i)},
                                     .detail = describe_spans(trace, total)});
    }
    live_summary_add_section(live, section, row_limit);
}

static string_id describe_hits(const struct live_summary *live, int64_t count)
{
    double rate_hz = share_of(count, live->length_ns) * SECOND_NS;
    return trace_intern_format(live->trace, "%s hit%s, %.*f a second", units_count(count).text,
                               units_plural(count), rate_hz < 10, rate_hz);
}

void live_summary_add_probes(struct live_summary *live, size_t row_limit)
{
    const struct trace *trace = live->trace;
    SCOPED(map) counts = MAP_OF(string_id, int64_t);
    int64_t all = 0;
    VECTOR_EACH (mark, &trace->marks) {
        if (mark->kind != MARK_PROBE)
            continue;
        ++*(int64_t *)map_ensure(&counts, &mark->name);
        all++;
    }
    struct finding_section section = {trace_intern(trace, "Probes, by hits:")};
    for (size_t i = 0; i < counts.count; i++) {
        int64_t count = *(const int64_t *)map_value(&counts, i);
        VECTOR_PUSH(&section.findings,
                    (struct finding){.share = share_of(count, all),
                                     .names = {*(const string_id *)map_key(&counts, i)},
                                     .detail = describe_hits(live, count)});
    }
    live_summary_add_section(live, section, row_limit);
}

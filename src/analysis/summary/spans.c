// The summary's findings on spans and probes: the largest, and those with a long tail.
#include "analysis/spans/span_groups.h"
#include "analysis/summary/site_words.h"
#include "analysis/summary/summary.h"
#include "analysis/table.h"

#include <math.h>
#include <sys/param.h>

enum { ROW_LIMIT = 4, LEAST_TAIL_SAMPLE = 5, SLOW_FACTOR = 2 };

// A tail is at most this share of the spans. Its excess is at least these shares of their time,
// and of the run.
static const double MOST_TAIL_SHARE = 0.25, LEAST_EXCESS_SHARE = 0.1, LEAST_RUN_SHARE = 0.02;

struct tail {
    const struct span_group_key *key;
    const struct span_group *group;
    int64_t median_ns, count;
    int64_t excess_ns; // What the slow ones took beyond the median.
};

static struct tail measure_tail(const struct span_group_key *key, const struct span_group *group)
{
    struct tail tail = {key, group, durations_percentile(&group->lengths, 50)};
    VECTOR_EACH (length_ns, &group->lengths) {
        if (*length_ns / SLOW_FACTOR > tail.median_ns) {
            tail.count++;
            total_add(&tail.excess_ns, *length_ns - tail.median_ns);
        }
    }
    return tail;
}

static bool tail_matters(const struct summary *summary, struct tail tail)
{
    return share_of(tail.count, (int64_t)tail.group->lengths.count) <= MOST_TAIL_SHARE &&
           share_of(tail.excess_ns, tail.group->total_ns) >= LEAST_EXCESS_SHARE &&
           share_of(tail.excess_ns, summary->run_ns) >= LEAST_RUN_SHARE;
}

// Tallies what the slow spans were doing, less what as many usual ones would have been.
static void tally_difference(struct summary *summary, struct tail tail, struct map *difference)
{
    const struct trace *trace = summary->trace;
    SCOPED(map) usual = SITE_TALLY;
    const struct span *previous = NULL;
    VECTOR_EACH (span, &trace->spans) {
        if (span->kind != tail.group->kind || span_group_name(trace, span) != tail.key->name ||
            span->flags & SPAN_IS_UNCLOSED ||
            trace_thread_process(trace, span->thread)->rank != tail.key->rank ||
            (previous && previous->thread == span->thread && span->start_ns < previous->end_ns))
            continue;
        previous = span;
        bool is_slow = (span->end_ns - span->start_ns) / SLOW_FACTOR > tail.median_ns;
        struct activity_list doing =
            host_activity_during(&summary->host, span->thread, span->start_ns, span->end_ns);
        for (const struct activity *at = doing.items; at && at < doing.items + doing.count; at++)
            site_tally_add(is_slow ? difference : &usual,
                           (struct tally_key){at->stack, 0, at->syscall, 0, at->state},
                           (struct interval){at->start_ns, at->end_ns},
                           activity_overlap_ns(at, span->start_ns, span->end_ns));
    }
    double scale = share_of(tail.count, (int64_t)tail.group->lengths.count - tail.count);
    for (size_t i = 0; i < usual.count; i++) {
        int64_t usual_ns = ((const struct tally_amount *)map_value(&usual, i))->time_ns;
        struct tally_amount *slow = map_find(difference, map_key(&usual, i));
        if (slow)
            slow->time_ns = MAX(0, slow->time_ns - (int64_t)((double)usual_ns * scale));
    }
}

static void append_difference(struct buffer *out, struct summary *summary, struct tail tail)
{
    SCOPED(map) difference = SITE_TALLY;
    tally_difference(summary, tail, &difference);
    struct site top = summary_top_site(summary, &difference);
    const char *doing = site_doing(summary->trace, &top);
    double share = share_of(top.amount.time_ns, MAX(tail.excess_ns, site_tally_ns(&difference)));
    if (top.names[0] && (top.names[0] != tail.key->name || *doing) && share >= 0.2)
        buffer_format(out, " %s of that is in %s%s%s.", units_share(share).text,
                      site_short_label(summary->trace, &top), *doing ? ", " : "", doing);
}

static void report_tail(struct summary *summary, struct tail tail)
{
    const struct span *longest = &summary->trace->spans.items[tail.group->longest];
    const char *name = short_name_of(summary->trace, tail.key->name);
    int64_t count = (int64_t)tail.group->lengths.count;
    SCOPED(buffer) difference = {0};
    append_difference(&difference, summary, tail);
    summary_advise(summary,
                   (struct finding){"long_tail", .time_ns = tail.excess_ns,
                                    .share = share_of(tail.excess_ns, tail.group->total_ns),
                                    .view = "spans", .subject = tail.key->name,
                                    .when = {longest->start_ns, longest->end_ns}},
                   "Long tail: %s of %s '%s' spans took up to %s against a median of %s, %s too "
                   "long in all.%s See --within '%s' --slowest %.0f.",
                   units_count(tail.count).text, units_count(count).text, name,
                   units_duration(longest->end_ns - longest->start_ns).text,
                   units_duration(tail.median_ns).text, units_duration(tail.excess_ns).text,
                   buffer_text(&difference), trace_text(summary->trace, tail.key->name),
                   ceil(100 * share_of(tail.count, count)));
}

static bool is_users_own(const struct span_group *group)
{
    return group->kind == SPAN_ANNOTATION || group->kind == SPAN_PROBE;
}

static void find_longest_tail(struct summary *summary, const struct map *groups)
{
    struct tail longest = {0};
    for (size_t i = 0; i < groups->count; i++) {
        const struct span_group *group = map_value(groups, i);
        if (!is_users_own(group) || group->lengths.count < LEAST_TAIL_SAMPLE)
            continue;
        struct tail tail = measure_tail(map_key(groups, i), group);
        if (tail.excess_ns > longest.excess_ns && tail_matters(summary, tail))
            longest = tail;
    }
    if (longest.count)
        report_tail(summary, longest);
}

static string_id describe_group(const struct trace *trace, const struct span_group *group)
{
    SCOPED(buffer) text = {0};
    int64_t closed = (int64_t)group->lengths.count;
    if (closed)
        buffer_format(&text, "%s x %s", units_count(closed).text,
                      units_duration(group->total_ns / closed).text);
    if (closed > 1)
        buffer_format(&text, ", p99 %s",
                      units_duration(durations_percentile(&group->lengths, 99)).text);
    if (group->sized_ns)
        buffer_format(&text, ", %s/s",
                      units_bytes(cell_bandwidth(group->bytes, group->sized_ns).integer).text);
    if (group->unclosed)
        buffer_format(&text, "%s%s unclosed", closed ? ", " : "",
                      units_count(group->unclosed).text);
    return trace_intern(trace, buffer_text(&text));
}

// `time_ns` holds what they are ranked by, until they are listed.
static int compare_rows(const void *left_pointer, const void *right_pointer)
{
    const struct finding *left = left_pointer, *right = right_pointer;
    int order = COMPARE(right->time_ns, left->time_ns);
    return order ? order : COMPARE(left->subject, right->subject);
}

static void keep_largest(const struct trace *trace, struct finding_section *section,
                         const char *noun)
{
    VECTOR_SORT(&section->findings, compare_rows);
    section->findings.count = MIN(section->findings.count, ROW_LIMIT);
    VECTOR_EACH (row, &section->findings) {
        row->time_ns = 0;
        row->share = NAN;
        row->names[0] = row->subject;
        row->sentence =
            trace_intern_format(trace, "%s %s: %s.", noun, trace_text(trace, row->subject),
                                trace_text(trace, row->detail));
    }
}

// With a device, operators are shown by the work that they launched.
static bool lists_operators(const struct trace *trace)
{
    return trace->activities.count && !trace->operations.count;
}

// A traced program's annotations already name the rows of the other sections.
static void list_spans(struct summary *summary, const struct map *groups)
{
    const struct trace *trace = summary->trace;
    bool lists_all = !summary->findings->sections.count;
    struct finding_section *section = summary_add_section(summary, 0, "Spans:");
    for (size_t i = 0; i < groups->count; i++) {
        const struct span_group *group = map_value(groups, i);
        if (lists_all || group->kind == SPAN_PROBE || group->kind == SPAN_OPERATOR ||
            (is_users_own(group) && trace->activities.count))
            VECTOR_PUSH(
                &section->findings,
                (struct finding){"span", .time_ns = group->total_ns, .view = "spans",
                                 .subject = ((struct span_group_key *)map_key(groups, i))->name,
                                 .detail = describe_group(trace, group)});
    }
    keep_largest(trace, section, "Span");
}

static void list_probes(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(map) hits = MAP_OF(string_id, int64_t);
    VECTOR_EACH (mark, &trace->marks)
        if (mark->kind == MARK_PROBE)
            ++*(int64_t *)map_ensure(&hits, &mark->name);
    struct finding_section *section = summary_add_section(summary, 0, "Probes:");
    for (size_t i = 0; i < hits.count; i++) {
        int64_t count = *(int64_t *)map_value(&hits, i);
        VECTOR_PUSH(&section->findings,
                    (struct finding){"probe", .time_ns = count, .view = "probes",
                                     .subject = *(const string_id *)map_key(&hits, i),
                                     .detail = trace_intern_format(trace, "%s hit%s",
                                                                   units_count(count).text,
                                                                   units_plural(count))});
    }
    keep_largest(trace, section, "Probe");
}

void summarize_spans(struct summary *summary)
{
    SCOPED(span_groups) spans = {0};
    unsigned kinds =
        summary->findings->sections.count ? 1 << SPAN_ANNOTATION | 1 << SPAN_PROBE : ALL_SPAN_KINDS;
    kinds |= lists_operators(summary->trace) ? 1u << SPAN_OPERATOR : 0;
    span_groups_init(&spans, summary->trace, kinds, 0);
    list_spans(summary, &spans.groups);
    list_probes(summary);
    find_longest_tail(summary, &spans.groups);
}

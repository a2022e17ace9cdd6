// The summary's sections on devices: why they were idle, and whose work they ran.
#include "analysis/device/unseen.h"
#include "analysis/names/short_name.h"
#include "analysis/summary/idle_tally.h"
#include "analysis/summary/site_words.h"

#include <inttypes.h>
#include <sys/param.h>

// With less idle time than this, its causes are not worth their lines.
static const double LEAST_IDLE_SHARE = 0.02;
static const double LEAST_BREAKDOWN_SHARE = 0.2;

struct device_extremes {
    const struct device *idlest, *busiest;
    double idlest_share, busiest_share;
};

static void add_use(struct device_use *total, struct device_use use)
{
    total->operations += use.operations;
    total->unlinked_operations += use.unlinked_operations;
    total_add(&total->span_ns, use.span_ns);
    total_add(&total->busy_ns, use.busy_ns);
    total_add(&total->idle_ns, use.idle_ns);
    total_add(&total->unseen_ns, use.unseen_ns);
    total_add(&total->compute_ns, use.compute_ns);
    total_add(&total->communication_ns, use.communication_ns);
    total_add(&total->overlapped_ns, use.overlapped_ns);
}

static struct device_extremes measure_devices(struct summary *summary)
{
    struct device_extremes extremes = {.idlest_share = -1, .busiest_share = 2};
    for (uint32_t row = 0; row < summary->trace->devices.count; row++) {
        const struct device *device = &summary->trace->devices.items[row];
        struct device_use use = device_use_measure(summary->trace, row);
        double idle_share = share_of(use.idle_ns, use.span_ns);
        if (!use.operations && !use.span_ns)
            continue;
        summary->device_count++;
        add_use(&summary->use, use);
        if (idle_share > extremes.idlest_share)
            extremes.idlest = device, extremes.idlest_share = idle_share;
        if (idle_share < extremes.busiest_share)
            extremes.busiest = device, extremes.busiest_share = idle_share;
    }
    return extremes;
}

static void widen(struct interval *period, int64_t start_ns, int64_t end_ns)
{
    *period = (struct interval){MIN(period->start_ns, start_ns), MAX(period->end_ns, end_ns)};
}

static void append_device(struct buffer *out, const struct summary *summary,
                          const struct device *device)
{
    buffer_format(out, "evice %" PRId64, device->number);
    if (device->rank != NO_RANK && summary->device_count > 1)
        buffer_format(out, " of rank %d", device->rank);
}

// "Device 0 (NVIDIA H100) was", or "The 2 devices were".
static void append_subject(struct buffer *out, const struct summary *summary,
                           const struct device *device, bool has_name)
{
    enum { NAME_WIDTH = 32 };
    if (summary->device_count > 1) {
        buffer_format(out, "The %zu devices were", summary->device_count);
        return;
    }
    buffer_append_text(out, "D");
    append_device(out, summary, device);
    if (device->name && has_name) {
        buffer_append_text(out, " (");
        name_cut(out, trace_text(summary->trace, device->name), NAME_WIDTH);
        buffer_append_text(out, ")");
    }
    buffer_append_text(out, " was");
}

static string_id describe_extremes(const struct summary *summary, struct device_extremes extremes)
{
    SCOPED(buffer) text = {0};
    if (extremes.idlest_share - extremes.busiest_share < 0.05)
        return 0;
    buffer_append_text(&text, "D");
    append_device(&text, summary, extremes.idlest);
    buffer_format(&text, " was idle most (%s), and d", units_share(extremes.idlest_share).text);
    append_device(&text, summary, extremes.busiest);
    buffer_format(&text, " least (%s).", units_share(extremes.busiest_share).text);
    return trace_intern(summary->trace, buffer_text(&text));
}

static void report_idle(struct summary *summary, const char *subject, string_id note,
                        const struct latency *latency)
{
    const struct trace *trace = summary->trace;
    struct device_use use = summary->use;
    AUTO_VECTOR site_list sites = {0};
    sites_find(&summary->finder, &summary->idle_tally, &sites);
    struct finding_section *section = summary_add_section(
        summary, use.idle_ns / (int64_t)summary->device_count,
        "%s idle for %s of %s (%s), waiting for:", subject, units_duration(use.idle_ns).text,
        units_duration(use.span_ns).text, units_share(share_of(use.idle_ns, use.span_ns)).text);
    summary_add_note(summary, latency_caveat(latency, summary));
    summary_add_note(summary, note);
    section->site_count = sites.count;
    for (size_t i = 0; site_is_listed(&sites, i, use.idle_ns); i++) {
        struct finding finding = site_finding(trace, &sites.items[i], use.idle_ns);
        finding.kind = "device_idle";
        finding.view = "idle";
        if (sites.items[i].subject) {
            finding.subject = 0;
            finding.detail = site_count_and_mean(trace, &sites.items[i]);
        }
        if (sites.items[i].subject == trace_intern(trace, LATENCY_NAME) &&
            finding.share >= LEAST_BREAKDOWN_SHARE)
            finding.breakdown = latency_break_down(latency, summary, finding.time_ns);
        finding.sentence = trace_intern_format(
            trace, "%s idle for %s (%s of the idle time) waiting for %s%s%s.", subject,
            units_duration(finding.time_ns).text, units_share(finding.share).text,
            site_label(trace, &sites.items[i], SIZE_MAX), finding.detail ? ", " : "",
            trace_text(trace, finding.detail));
        VECTOR_PUSH(&section->findings, finding);
    }
}

static void tally_launches(struct summary *summary, struct map *tally)
{
    string_id unnamed = trace_intern(summary->trace, "(unnamed)");
    VECTOR_EACH (operation, &summary->trace->operations) {
        widen(&summary->device_period, operation->start_ns, operation->end_ns);
        site_tally_add(tally,
                       (struct tally_key){summary_launch_site(summary, operation->stack),
                                          operation->name ? operation->name : unnamed},
                       (struct interval){operation->start_ns, operation->end_ns},
                       selected_operation_ns(summary->trace, operation));
    }
}

// Where one site launches all that is listed, the heading names it and the rows need not.
static void hoist_common_site(const struct trace *trace, struct finding_section *section)
{
    enum { LEAST_ROW_COUNT = 3 };
    const size_t site_size = (FINDING_NAME_LIMIT - 1) * sizeof(string_id);
    struct site common = {0};
    size_t count = 0;
    VECTOR_EACH (row, &section->findings) {
        if (!row->names[1])
            continue;
        if (count++ &&
            (memcmp(common.names, row->names + 1, site_size) != 0 || common.place != row->place))
            return;
        memcpy(common.names, row->names + 1, site_size);
        common.place = row->place;
    }
    if (count < LEAST_ROW_COUNT)
        return;
    const char *heading = trace_text(trace, section->heading);
    section->heading = trace_intern_format(trace, "%.*s for %s:", (int)strlen(heading) - 1, heading,
                                           site_short_label(trace, &common));
    VECTOR_EACH (row, &section->findings) {
        bool had_site = row->names[1];
        memset(row->names + 1, 0, site_size);
        row->names[1] = had_site ? 0 : trace_intern(trace, "(unknown site)");
        row->place = 0;
    }
}

static void report_launches(struct summary *summary, const char *busy_subject)
{
    const struct trace *trace = summary->trace;
    struct device_use use = summary->use;
    SCOPED(map) tally = SITE_TALLY;
    AUTO_VECTOR site_list sites = {0};
    tally_launches(summary, &tally);
    sites_find(&summary->finder, &tally, &sites);
    int64_t whole_ns = site_tally_ns(&tally),
            cost_ns = use.busy_ns / (int64_t)summary->device_count;
    if (!whole_ns)
        return;
    struct finding_section *section =
        summary_add_section(summary, cost_ns, "%s busy for %s of %s (%s), running:", busy_subject,
                            units_duration(use.busy_ns).text, units_duration(use.span_ns).text,
                            units_share(share_of(use.busy_ns, use.span_ns)).text);
    section->site_count = sites.count;
    for (size_t i = 0; site_is_listed(&sites, i, whole_ns); i++) {
        const struct site *site = &sites.items[i];
        struct finding finding = site_finding(trace, site, whole_ns);
        finding.kind = "device_work";
        finding.view = "launches";
        finding.detail = site_count_and_mean(trace, site);
        finding.sentence = trace_intern_format(
            trace, "%s of device time (%s) went to %s, %s.", units_duration(finding.time_ns).text,
            units_share(finding.share).text, site_label(trace, site, SIZE_MAX),
            trace_text(trace, finding.detail));
        VECTOR_PUSH(&section->findings, finding);
    }
    hoist_common_site(trace, section);
}

// Adds up the unseen time by its cause, and widens the devices' period to cover it.
static void tally_unseen(struct summary *summary, struct map *by_cause)
{
    AUTO_VECTOR unseen_list unseen = {0};
    for (uint32_t device = 0; device < summary->trace->devices.count; device++)
        unseen_find(summary->trace, device, &unseen);
    VECTOR_EACH (stretch, &unseen) {
        widen(&summary->device_period, stretch->start_ns, stretch->end_ns);
        total_add(map_ensure(by_cause, &stretch->cause), stretch->end_ns - stretch->start_ns);
    }
}

// It only informs: nobody is known to have lost that time.
static void report_unseen(struct summary *summary, const char *subject)
{
    const struct trace *trace = summary->trace;
    SCOPED(map) by_cause = MAP_OF(string_id, int64_t);
    tally_unseen(summary, &by_cause);
    if (!by_cause.count)
        return;
    struct finding_section *section = summary_add_section(summary, 0, "Unseen time:");
    for (size_t i = 0; i < by_cause.count; i++) {
        int64_t time_ns = *(const int64_t *)map_value(&by_cause, i);
        struct finding finding = {.kind = "device_unseen",
                                  .share = share_of(time_ns, summary->use.span_ns),
                                  .view = "devices"};
        finding.sentence = trace_intern_format(
            trace,
            "%s not seen for %s of %s (%s), as %s. That is counted as neither busy nor idle.",
            subject, units_duration(time_ns).text, units_duration(summary->use.span_ns).text,
            units_share(finding.share).text,
            trace_text(trace, *(const string_id *)map_key(&by_cause, i)));
        VECTOR_PUSH(&section->findings, finding);
    }
}

void summarize_devices(struct summary *summary)
{
    struct device_extremes extremes = measure_devices(summary);
    if (!summary->device_count)
        return;
    bool reports_idle = share_of(summary->use.idle_ns, summary->use.span_ns) >= LEAST_IDLE_SHARE;
    SCOPED(buffer) subject = {0};
    SCOPED(latency) latency = {SITE_TALLY, SITE_TALLY};
    summary->device_period = (struct interval){INT64_MAX, INT64_MIN};
    for (uint32_t device = 0; device < summary->trace->devices.count; device++)
        idle_gaps_find(summary->trace, device, &summary->gaps);
    VECTOR_EACH (gap, &summary->gaps)
        widen(&summary->device_period, gap->start_ns, gap->end_ns);
    idle_tally_fill(summary, &latency);
    append_subject(&subject, summary, extremes.idlest, true);
    if (reports_idle)
        report_idle(summary, buffer_text(&subject), describe_extremes(summary, extremes), &latency);
    subject.size = 0;
    append_subject(&subject, summary, extremes.idlest, !reports_idle);
    report_launches(summary, buffer_text(&subject));
    report_unseen(summary, buffer_text(&subject));
}

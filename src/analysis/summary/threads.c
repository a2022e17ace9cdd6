// The summary's sections on the host: where threads spent their time, leaving out parked ones.
//
// With no device, one section covers the run. With one, the idle causes already cover the launching
// threads, so what remains is the time around the device's use, and the other threads.
#include "analysis/summary/hubs.h"
#include "analysis/summary/parking.h"
#include "analysis/summary/programs.h"
#include "analysis/summary/site_words.h"
#include "analysis/summary/summary.h"

#include <sys/param.h>

// A section beside those on devices must hold this much of the run.
static const double LEAST_RUN_SHARE = 0.15;

// Leaves out those that had next to no part.
static size_t count_threads(const struct map *tally)
{
    SCOPED(map) threads = MAP_OF(uint32_t, int64_t);
    int64_t most_ns = 0;
    for (size_t i = 0; i < tally->count; i++) {
        int64_t *time_ns =
            map_ensure(&threads, &((const struct tally_key *)map_key(tally, i))->thread);
        total_add(time_ns, ((const struct tally_amount *)map_value(tally, i))->time_ns);
        most_ns = MAX(most_ns, *time_ns);
    }
    size_t count = 0;
    for (size_t i = 0; i < threads.count; i++)
        count += share_of(*(int64_t *)map_value(&threads, i), most_ns) >= LEAST_THREAD_SHARE;
    return count;
}

// "1.20 s", or "4.80 s in 4 threads".
static const char *describe_total(const struct summary *summary, const struct map *tally)
{
    size_t count = count_threads(tally);
    struct figure amount = summary_amount(summary, site_tally_ns(tally));
    return trace_text(summary->trace,
                      count > 1 ? trace_intern_format(summary->trace, "%s in %s threads",
                                                      amount.text, units_count((int64_t)count).text)
                                : trace_intern(summary->trace, amount.text));
}

static string_id describe_parked(struct summary *summary, const struct thread_time *time)
{
    int64_t parked_ns = site_tally_ns(&time->parked);
    if (share_of(parked_ns, site_tally_ns(&time->active)) < 0.05)
        return 0;
    struct site top = summary_top_site(summary, &time->parked);
    return trace_intern_format(
        summary->trace, "Left out: %s that threads spent parked, most in %s.",
        summary_amount(summary, parked_ns).text, site_short_label(summary->trace, &top));
}

static void list_sites(struct summary *summary, struct finding_section *section, const char *kind,
                       const struct map *tally)
{
    const struct trace *trace = summary->trace;
    int64_t whole_ns = site_tally_ns(tally);
    AUTO_VECTOR site_list sites = {0};
    sites_find(&summary->finder, tally, &sites);
    section->site_count = sites.count;
    section->hubs = hubs_describe(&summary->finder.code, tally);
    for (size_t i = 0; site_is_listed(&sites, i, whole_ns); i++) {
        struct finding finding = site_finding(trace, &sites.items[i], whole_ns);
        finding.kind = kind;
        finding.view = "stacks";
        finding.sentence = trace_intern_format(
            trace, "%s (%s of the threads' active time%s) went to %s%s%s.",
            summary_amount(summary, finding.time_ns).text, units_share(finding.share).text,
            summary->device_count ? " here" : "", site_label(trace, &sites.items[i], SIZE_MAX),
            finding.detail ? ", " : "", trace_text(trace, finding.detail));
        finding.time_ns = section->cost_ns ? finding.time_ns : 0;
        VECTOR_PUSH(&section->findings, finding);
    }
}

static void report_whole_run(struct summary *summary)
{
    SCOPED(thread_time) time = {0};
    struct thread_scope scope = {summary->thread_roles, ROLE_OTHER, {ALL_OF_TIME}};
    thread_time_measure(&time, &summary->finder, &scope);
    int64_t elapsed_ns = time.longest_life_ns;
    thread_time_unpark(&time, elapsed_ns);
    if (!site_tally_ns(&time.active))
        return;
    struct finding_section *section = summary_add_section(
        summary, elapsed_ns, "Where the %s (%s):",
        summary->trace->abilities & TRACE_HAS_DURATIONS ? "time went" : "samples fell",
        describe_total(summary, &time.active));
    list_sites(summary, section, "host_time", &time.active);
    summary_add_note(summary, programs_describe_shares(summary->trace, &time.active));
    summary_add_note(summary, describe_parked(summary, &time));
    summary_add_note(summary, programs_describe_nameless(&summary->finder.code, &time.active));
}

static int64_t selected_ns(const struct trace *trace, struct interval period)
{
    int64_t total_ns = trace->selected.count ? 0 : MAX(0, period.end_ns - period.start_ns);
    VECTOR_EACH (kept, &trace->selected)
        total_ns += MAX(0, MIN(kept->end_ns, period.end_ns) - MAX(kept->start_ns, period.start_ns));
    return total_ns;
}

// Returns false if there was too little to report.
static bool report_around_device(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    struct thread_scope scope = {summary->thread_roles,
                                 ROLE_LAUNCHER | (trace->activities.count ? ROLE_OTHER : 0),
                                 {{trace->start_ns, summary->device_period.start_ns},
                                  {summary->device_period.end_ns, trace->end_ns}}};
    int64_t before_ns = selected_ns(trace, scope.periods[0]);
    int64_t after_ns = selected_ns(trace, scope.periods[1]), elapsed_ns = before_ns + after_ns;
    if (trace->has_disjoint_clocks || share_of(elapsed_ns, summary->run_ns) < LEAST_RUN_SHARE)
        return false;
    SCOPED(thread_time) time = {0};
    thread_time_measure(&time, &summary->finder, &scope);
    thread_time_unpark(&time, elapsed_ns);
    int64_t cost_ns = MIN(elapsed_ns, site_tally_ns(&time.active));
    if (share_of(cost_ns, summary->run_ns) < LEAST_RUN_SHARE)
        return false;
    struct finding_section *section = summary_add_section(
        summary, cost_ns,
        "For %s before the first device operation and %s after the last, the host was in:",
        units_duration(before_ns).text, units_duration(after_ns).text);
    list_sites(summary, section, "host_outside_device", &time.active);
    return true;
}

static void report_beside_device(struct summary *summary)
{
    SCOPED(thread_time) time = {0};
    struct thread_scope scope = {summary->thread_roles, ROLE_OTHER, {summary->device_period}};
    thread_time_measure(&time, &summary->finder, &scope);
    if (share_of(site_tally_ns(&time.active), summary->run_ns) < LEAST_RUN_SHARE)
        return;
    struct finding_section *section = summary_add_section(
        summary, 0,
        "Meanwhile, threads with no launches spent %s:", describe_total(summary, &time.active));
    list_sites(summary, section, "other_threads", &time.active);
}

void summarize_threads(struct summary *summary)
{
    summary->thread_roles = thread_roles_find(&summary->finder.code);
    if (!summary->device_count) {
        report_whole_run(summary);
        return;
    }
    int64_t in_use_ns = selected_ns(summary->trace, summary->device_period);
    if (!report_around_device(summary) && in_use_ns < summary->run_ns / 2 &&
        summary->findings->sections.count)
        summary_add_note(
            summary, trace_intern_format(
                         summary->trace, "The first operation to the last is only %s of the %s.",
                         units_duration(in_use_ns).text, units_duration(summary->run_ns).text));
    // A framework's helper threads are mostly asleep in spans that do not say so.
    if (summary->trace->activities.count ||
        summary->use.unlinked_operations > summary->use.operations / 2)
        report_beside_device(summary);
}

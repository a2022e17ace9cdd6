#include "analysis/summary/findings.h"

#include "analysis/summary/statements.h"
#include "analysis/summary/step_findings.h"
#include "model/windows.h"

static void summary_deinit(struct summary *summary)
{
    host_activity_deinit(&summary->host);
    site_finder_deinit(&summary->finder);
    VECTOR_FREE(&summary->gaps);
    map_deinit(&summary->idle_tally);
    free(summary->thread_roles);
    span_groups_deinit(&summary->spans);
    rank_comparison_deinit(&summary->ranks);
}

static int compare_advice(const void *left_pointer, const void *right_pointer)
{
    const struct finding *left = left_pointer, *right = right_pointer;
    int order = COMPARE(right->time_ns, left->time_ns);
    return order ? order : strcmp(left->kind, right->kind);
}

// The elapsed time of a section's largest finding.
static double leading_cost_ns(const struct finding_section *section)
{
    double cost_ns = (double)section->cost_ns;
    return section->site_count ? cost_ns * section->findings.items[0].share : cost_ns;
}

// Drops the empty ones. Equals keep their order.
static void order_sections(struct findings *findings)
{
    struct finding_section *sections = findings->sections.items;
    size_t count = 0;
    for (size_t i = 0; i < findings->sections.count; i++) {
        struct finding_section section = sections[i];
        if (!section.findings.count)
            continue;
        size_t place = count++;
        for (; place && leading_cost_ns(&sections[place - 1]) < leading_cost_ns(&section); place--)
            sections[place] = sections[place - 1];
        sections[place] = section;
    }
    findings->sections.count = count;
}

static void apply_rules(struct summary *summary, const struct finding_rule *const *tables,
                        struct finding_section *advice)
{
    for (; *tables; tables++)
        for (const struct finding_rule *rule = *tables; rule->kind; rule++)
            if (rule->measure)
                summary_apply(summary, rule, advice);
}

static void summarize(const struct trace *trace, struct findings *findings)
{
    SCOPED(summary) summary = {.trace = trace,
                               .findings = findings,
                               .host = {trace},
                               .run_ns = windows_traced_ns(trace),
                               .idle_tally = SITE_TALLY};
    struct finding_section advice = {.heading = trace_intern(trace, "Advice:")};
    site_finder_init(&summary.finder, trace);
    summarize_devices(&summary);
    summarize_threads(&summary);
    summarize_spans(&summary);
    apply_rules(&summary, finding_tables, &advice);
    apply_rules(&summary, advice_tables, &advice);
    VECTOR_SORT(&advice.findings, compare_advice);
    VECTOR_PUSH(&findings->sections, advice);
    order_sections(findings);
    findings->overview = state_overview(&summary);
    findings->quality = state_quality(&summary);
}

void findings_collect(const struct trace *trace, struct findings *findings)
{
    if (trace->abilities & TRACE_HAS_STEPS)
        step_findings_collect(trace, findings);
    else
        summarize(trace, findings);
}

void findings_deinit(struct findings *findings)
{
    VECTOR_EACH (section, &findings->sections)
        VECTOR_FREE(&section->findings);
    VECTOR_FREE(&findings->sections);
}

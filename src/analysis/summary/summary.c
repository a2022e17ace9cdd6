#include "analysis/summary/summary.h"

#include <stdio.h>

__attribute__((format(printf, 2, 0))) static string_id
intern_formatted(const struct trace *trace, const char *format, va_list values)
{
    SCOPED(buffer) text = {0};
    buffer_vformat(&text, format, values);
    return trace_intern(trace, buffer_text(&text));
}

struct finding_section *summary_add_section(struct summary *summary, int64_t cost_ns,
                                            const char *heading, ...)
{
    va_list values;
    va_start(values, heading);
    string_id text = intern_formatted(summary->trace, heading, values);
    va_end(values);
    VECTOR_PUSH(&summary->findings->sections, (struct finding_section){text, .cost_ns = cost_ns});
    return VECTOR_LAST(&summary->findings->sections);
}

void summary_add_note(struct summary *summary, string_id sentence)
{
    const struct trace *trace = summary->trace;
    string_id *note = &VECTOR_LAST(&summary->findings->sections)->note;
    *note = trace_intern_format(trace, "%s%s%s", trace_text(trace, *note),
                                *note && sentence ? " " : "", trace_text(trace, sentence));
}

void summary_advise(struct summary *summary, struct finding advice, const char *sentence, ...)
{
    va_list values;
    va_start(values, sentence);
    advice.sentence = intern_formatted(summary->trace, sentence, values);
    va_end(values);
    VECTOR_PUSH(&summary->advice.findings, advice);
}

struct figure summary_amount(const struct summary *summary, int64_t time_ns)
{
    if (summary->trace->abilities & TRACE_HAS_DURATIONS)
        return units_duration(time_ns);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.22s sample%s", units_count(time_ns).text,
             units_plural(time_ns));
    return figure;
}

stack_id summary_launch_site(struct summary *summary, stack_id stack)
{
    stack_id site = user_code_site(&summary->finder.code, stack);
    return user_code_top_owner(&summary->finder.code, site) > CODE_SYSTEM ? site : 0;
}

struct site summary_top_site(struct summary *summary, const struct map *tally)
{
    AUTO_VECTOR site_list sites = {0};
    sites_find(&summary->finder, tally, &sites);
    return sites.count ? sites.items[0] : (struct site){0};
}

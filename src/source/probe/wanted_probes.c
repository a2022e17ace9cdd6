#include "source/probe/wanted_probes.h"

struct error *wanted_probes_init(struct wanted_probes *wanted, const struct record_request *request)
{
    *wanted = (struct wanted_probes){0};
    for (size_t i = 0; i < request->probes.count; i++)
        VECTOR_PUSH(&wanted->patterns, request->probes.items[i]);
    VECTOR_EXTEND(&wanted->rules, request->span_rules.count);
    for (size_t i = 0; i < request->span_rules.count; i++) {
        TRY(span_rule_init(&wanted->rules.items[i], request->span_rules.items[i]));
        VECTOR_EACH (edge, &wanted->rules.items[i].edges)
            if (!request->probes.count)
                VECTOR_PUSH(&wanted->patterns, edge->pattern);
    }
    return NULL;
}

void wanted_probes_deinit(struct wanted_probes *wanted)
{
    VECTOR_EACH (rule, &wanted->rules)
        span_rule_deinit(rule);
    VECTOR_FREE(&wanted->rules);
    VECTOR_FREE(&wanted->patterns);
}

void wanted_probes_announce_misses(const struct session *session, const struct catalog *catalog)
{
    for (size_t i = 0; session->announce && i < catalog->patterns.count; i++) {
        if (catalog->pattern_has_matched[i])
            continue;
        SCOPED(buffer) sentence = {0};
        buffer_append_text(&sentence, "so far, ");
        catalog_describe_miss(catalog, catalog->patterns.items[i], &sentence);
        session->announce(buffer_text(&sentence));
    }
}

static bool is_recorded(const char *pattern, const probe_site_list *sites)
{
    VECTOR_EACH (site, sites)
        VECTOR_EACH (name, &site->names)
            if (probe_pattern_matches(pattern, name->name) ||
                probe_pattern_matches(pattern, site->probe))
                return true;
    return false;
}

void wanted_probes_remark_misses(const struct wanted_probes *wanted, struct writer *writer,
                                 const struct catalog *catalog, const probe_site_list *sites)
{
    for (size_t i = 0; i < catalog->patterns.count; i++) {
        if (catalog->pattern_has_matched[i])
            continue;
        SCOPED(buffer) sentence = {0};
        catalog_describe_miss(catalog, catalog->patterns.items[i], &sentence);
        writer_remark(writer, "%s", buffer_text(&sentence));
    }
    if (!catalog->patterns.count && !sites->count)
        writer_remark(writer,
                      "no alias of the tapsets names a probe of the program or its libraries");
    VECTOR_EACH (rule, &wanted->rules)
        VECTOR_EACH (edge, &rule->edges)
            if (sites->count && !is_recorded(edge->pattern, sites))
                writer_remark(writer, "span '%s' names '%s', which matches no recorded probe",
                              rule->name, edge->pattern);
}

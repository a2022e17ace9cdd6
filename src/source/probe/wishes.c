#include "source/probe/wishes.h"

struct error *probe_wishes_init(struct probe_wishes *wishes, const struct record_request *request)
{
    *wishes = (struct probe_wishes){0};
    for (size_t i = 0; i < request->probes.count; i++)
        VECTOR_PUSH(&wishes->patterns, request->probes.items[i]);
    VECTOR_EXTEND(&wishes->rules, request->span_rules.count);
    for (size_t i = 0; i < request->span_rules.count; i++) {
        TRY(span_rule_init(&wishes->rules.items[i], request->span_rules.items[i]));
        VECTOR_EACH (edge, &wishes->rules.items[i].edges)
            if (!request->probes.count)
                VECTOR_PUSH(&wishes->patterns, edge->pattern);
    }
    return NULL;
}

void probe_wishes_deinit(struct probe_wishes *wishes)
{
    VECTOR_EACH (rule, &wishes->rules)
        span_rule_deinit(rule);
    VECTOR_FREE(&wishes->rules);
    VECTOR_FREE(&wishes->patterns);
}

void probe_wishes_announce_misses(const struct session *session, const struct catalog *catalog)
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

void probe_wishes_remark_misses(const struct probe_wishes *wishes, struct writer *writer,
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
    VECTOR_EACH (rule, &wishes->rules)
        VECTOR_EACH (edge, &rule->edges)
            if (sites->count && !is_recorded(edge->pattern, sites))
                writer_remark(writer, "span '%s' names '%s', which matches no recorded probe",
                              rule->name, edge->pattern);
}

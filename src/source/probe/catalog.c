#include "source/probe/catalog.h"

#include "base/text.h"
#include "codec/input.h"
#include "tapset/known_probes.h"
#include "tapset/span_rule.h"

#include <dirent.h>
#include <sys/param.h>

enum { MAX_TAPSET_BYTES = 16 << 20, SUGGESTION_COUNT = 3, MAX_COMPARED_BYTES = 200 };

static const char *remember(struct string_pool *pool, const char *text)
{
    return string_pool_text(pool, string_pool_intern(pool, text, strlen(text)));
}

static struct error *read_text(const char *path, struct buffer *text)
{
    struct input *input;
    TRY(input_open(path, &input));
    struct error *error = input_read_all(input, text, MAX_TAPSET_BYTES);
    if (!error && input_damage(input))
        error = error_new("%s", input_damage(input));
    input_close(input);
    if (!error && strlen(buffer_text(text)) < text->size)
        return error_new("not a tapset: it is not text");
    return error;
}

static struct error *add_file(struct catalog *catalog, const char *path,
                              struct word_span definitions)
{
    SCOPED(buffer) text = {0};
    TRY(error_wrap(read_text(path, &text), "%s", path));
    tapset_add(&catalog->given, &(struct tapset_source){path, buffer_text(&text), text.size,
                                                        definitions.items, definitions.count});
    return NULL;
}

static int is_tapset_name(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return *name != '.' && (text_ends_with(name, ".stp") || text_ends_with(name, ".stp.in"));
}

static struct error *add_path(struct catalog *catalog, const char *path,
                              struct word_span definitions)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_tapset_name, alphasort);
    if (count < 0)
        return add_file(catalog, path, definitions);
    struct error *error = count ? NULL : error_new("%s: this folder has no .stp file", path);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *file = memory_format("%s/%s", path, entries[i]->d_name);
        error = error ? error : add_file(catalog, file, definitions);
        free(entries[i]);
    }
    return error;
}

struct error *catalog_init(struct catalog *catalog, struct word_span tapsets,
                           struct word_span definitions, struct word_span patterns)
{
    *catalog = (struct catalog){
        .patterns = patterns, .pattern_has_matched = memory_new(patterns.count + 1, sizeof(bool))};
    tapset_init(&catalog->given);
    tapset_init(&catalog->known);
    for (size_t i = 0; i < definitions.count; i++)
        if (*definitions.items[i] == '=' || !strchr(definitions.items[i], '='))
            return error_usage("-D takes NAME=VALUE, not '%s'", definitions.items[i]);
    for (size_t i = 0; i < tapsets.count; i++)
        TRY(add_path(catalog, tapsets.items[i], definitions));
    tapset_bind(&catalog->given);
    VECTOR_EACH (problem, &catalog->given.problems)
        remember(&catalog->problems, *problem);
    if (tapsets.count && !catalog->given.aliases.count)
        remember(&catalog->problems, "the tapsets hold no probe alias, so they name nothing");
    return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
    tapset_deinit(&catalog->given);
    tapset_deinit(&catalog->known);
    memory_release(&catalog->pattern_has_matched);
    string_pool_deinit(&catalog->names);
    string_pool_deinit(&catalog->problems);
}

void probe_site_deinit(struct probe_site *site)
{
    VECTOR_EACH (name, &site->names)
        formula_deinit(&name->formula);
    VECTOR_FREE(&site->names);
}

static bool is_wanted(struct catalog *catalog, const char *name)
{
    bool has_match = false;
    for (size_t i = 0; i < catalog->patterns.count; i++)
        if (probe_pattern_matches(catalog->patterns.items[i], name))
            has_match = catalog->pattern_has_matched[i] = true;
    return has_match;
}

static enum formula_type operand_type(const struct probe_operand *operand)
{
    if (operand->is_real)
        return operand->size == sizeof(float) ? FORMULA_FLOAT : FORMULA_DOUBLE;
    return operand->is_signed ? FORMULA_INTEGER : FORMULA_UNSIGNED;
}

// With no binding, or one that sets no variable, the arguments are the built-in ones.
static void add_name(struct catalog *catalog, const struct probe_facts *facts,
                     const struct binding *binding, struct probe_site *site)
{
    struct site_name name = {binding ? binding->alias : site->probe};
    struct memory_reads reads = site->plan.reads;
    struct error *error =
        binding ? tapset_compile(&catalog->given, binding, facts, &reads, &name.formula) : NULL;
    if (!error && !name.formula.outputs.count && name.formula.skips == NODE_ZERO) {
        formula_deinit(&name.formula);
        error = known_probes_compile(&catalog->known, facts, &reads, &name.formula);
    }
    if (error) {
        remember(&catalog->problems, error->message);
        formula_deinit(&name.formula);
        error_free(error);
        return;
    }
    site->plan.reads = reads;
    VECTOR_PUSH(&site->names, name);
}

static void note_unknown_forms(struct catalog *catalog, const struct probe_site *site,
                               const struct probe_note *note)
{
    for (size_t i = 0; i < site->plan.operand_count; i++) {
        if (site->plan.operands[i].kind != OPERAND_UNKNOWN)
            continue;
        AUTO_FREE char *problem = memory_format(
            "argument %zu of %s is null at one site, where its form is unknown or names a symbol "
            "that is missing: %s",
            i + 1, site->probe, note->forms);
        remember(&catalog->problems, problem);
    }
}

bool catalog_select(struct catalog *catalog, const char *path, const struct probe_note *note,
                    struct symbols *symbols, struct probe_site *site)
{
    enum formula_type types[PROBE_MAX_OPERANDS];
    struct probe_facts facts = {path, note->provider, note->name, types};
    AUTO_FREE char *probe = memory_format("%s:%s", note->provider, note->name);
    AUTO_VECTOR binding_list all = {0};
    AUTO_VECTOR binding_list wanted = {0};
    *site = (struct probe_site){remember(&catalog->names, probe), {note->address, note->semaphore}};
    tapset_find(&catalog->given, &facts, &all);
    VECTOR_EACH (binding, &all)
        if (is_wanted(catalog, remember(&catalog->names, (*binding)->alias)) ||
            !catalog->patterns.count)
            VECTOR_PUSH(&wanted, *binding);
    bool is_wanted_by_probe = is_wanted(catalog, probe);
    if (!wanted.count && !is_wanted_by_probe)
        return false;
    if (!wanted.count && all.count)
        VECTOR_PUSH(&wanted, all.items[0]);
    facts.operand_count = site->plan.operand_count =
        probe_note_operands(note, symbols, site->plan.operands);
    for (size_t i = 0; i < facts.operand_count; i++)
        types[i] = operand_type(&site->plan.operands[i]);
    VECTOR_EACH (binding, &wanted)
        add_name(catalog, &facts, *binding, site);
    if (!site->names.count && is_wanted_by_probe)
        add_name(catalog, &facts, NULL, site);
    if (site->names.count)
        note_unknown_forms(catalog, site, note);
    return site->names.count;
}

bool catalog_select_alias(struct catalog *catalog, const struct binding *binding,
                          struct probe_site *site)
{
    static const enum formula_type integers[PROBE_MAX_OPERANDS];
    struct probe_facts facts = {"", "", binding->point.mark, integers, COUNT_OF(integers)};
    struct site_name name = {remember(&catalog->names, binding->alias)};
    *site = (struct probe_site){binding->point.mark};
    if (!is_wanted(catalog, name.name))
        return false;
    error_free(tapset_compile(&catalog->given, binding, &facts, &site->plan.reads, &name.formula));
    VECTOR_PUSH(&site->names, name);
    return true;
}

struct suggestion {
    size_t distance;
    const char *name;
};

static int compare_suggestions(const void *left, const void *right)
{
    const struct suggestion *a = left, *b = right;
    return a->distance != b->distance ? COMPARE(a->distance, b->distance)
                                      : strcmp(a->name, b->name);
}

// A pattern with no provider is compared with the bare name, and a final star with any ending.
static size_t measure_distance(const char *pattern, const char *name)
{
    const char *colon = strchr(name, ':');
    size_t length = MIN(strlen(pattern), MAX_COMPARED_BYTES);
    bool has_star = text_ends_with(pattern, "*");
    if (colon && !strchr(pattern, ':'))
        name = colon + 1;
    AUTO_FREE char *wanted = memory_format("%.*s", (int)(length - has_star), pattern);
    AUTO_FREE char *found =
        memory_format("%.*s", has_star ? (int)length - 1 : MAX_COMPARED_BYTES, name);
    return strcasestr(name, wanted) ? 0 : text_distance(wanted, found);
}

void catalog_describe_miss(const struct catalog *catalog, const char *pattern, struct buffer *out)
{
    AUTO_VECTOR VECTOR(struct suggestion) all = {0};
    VECTOR_EACH (name, &catalog->names.strings)
        VECTOR_PUSH(&all, (struct suggestion){measure_distance(pattern, name->text), name->text});
    VECTOR_SORT(&all, compare_suggestions);
    buffer_format(out, "no probe matches '%s'", pattern);
    VECTOR_EACH (binding, &catalog->given.bindings) {
        if (probe_pattern_matches(pattern, binding->alias)) {
            buffer_format(out, " (the alias %s is for the mark '%s' in %s, which was not found)",
                          binding->alias, binding->point.mark,
                          binding->point.path ? binding->point.path : "any file");
            break;
        }
    }
    if (!all.count)
        buffer_append_text(out, ": the program and its libraries have no static probes");
    for (size_t i = 0; i < MIN(all.count, SUGGESTION_COUNT); i++)
        buffer_format(out, "%s%s", i ? ", " : "; the nearest: ", all.items[i].name);
    if (all.count > SUGGESTION_COUNT)
        buffer_append_text(out, " ('lanewise probes' lists all)");
}

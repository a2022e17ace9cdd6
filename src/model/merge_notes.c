// merge_notes.c: joins what traces say about themselves: facts, warnings and metadata.
#include "base/text.h"
#include "base/units.h"
#include "model/merge_passes.h"

#include <inttypes.h>

// A fact that differs from file to file lists its values, up to about this length.
enum { LIST_LENGTH_LIMIT = 200 };

// Facts are counts unless their names say that they are settings, identities or extremes. Those of
// a campaign's shards all describe the one call that they share.
static bool is_count(const struct trace *trace, const char *name)
{
    if (trace->trials.count)
        return text_ends_with(name, "_events");
    return !text_contains_any(name, "rank,world_size,version,status,signal,seed,shard,pid,rate,_hz,"
                                    "_ns,processors,planned,exit");
}

static string_id value_text(const struct trace *trace, const struct argument *fact)
{
    if (fact->type == VALUE_TEXT || fact->type == VALUE_JSON)
        return fact->text;
    if (fact->type == VALUE_REAL)
        return trace_intern_format(trace, "%g", fact->real);
    return trace_intern_format(trace, "%" PRId64, fact->integer);
}

static void list_value(const struct trace *trace, struct argument *known,
                       const struct argument *fact)
{
    const char *list = trace_text(trace, value_text(trace, known));
    const char *value = trace_text(trace, value_text(trace, fact));
    AUTO_FREE char *padded_list = memory_format(", %s, ", list);
    AUTO_FREE char *padded_value = memory_format(", %s, ", value);
    if (strstr(padded_list, padded_value) || text_ends_with(list, ", ..."))
        return;
    known->type = VALUE_TEXT;
    known->text = trace_intern_format(trace, "%s, %s", list,
                                      strlen(list) > LIST_LENGTH_LIMIT ? "..." : value);
}

// `known` is what `files` files have said so far.
static void combine(const struct trace *trace, struct argument *known, const struct argument *fact,
                    uint32_t files)
{
    const char *name = trace_text(trace, fact->name);
    enum value_type type = known->type == fact->type ? fact->type : VALUE_TEXT;
    if (fact->type == VALUE_NULL)
        return;
    if (known->type == VALUE_NULL)
        *known = *fact;
    else if (type == VALUE_BOOLEAN && !strcmp(name, "complete"))
        known->integer &= fact->integer;
    else if (type == VALUE_BOOLEAN)
        known->integer |= fact->integer;
    else if (type == VALUE_REAL)
        known->real += (fact->real - known->real) / (files + 1);
    else if (type == VALUE_INTEGER && text_ends_with(name, "_ns"))
        known->integer = fact->integer > known->integer ? fact->integer : known->integer;
    else if (type != VALUE_INTEGER || !is_count(trace, name))
        list_value(trace, known, fact);
    else if (__builtin_add_overflow(known->integer, fact->integer, &known->integer))
        known->integer = INT64_MAX;
}

static void merge_fact(struct merger *merger, struct argument fact)
{
    struct trace *into = merger->into;
    const struct argument *known = trace_fact(into, trace_text(into, fact.name));
    size_t row = known ? (size_t)(known - into->facts.items) : into->facts.count;
    VECTOR_EXTEND(&merger->files_by_fact, row + 1);
    if (known)
        combine(into, &into->facts.items[row], &fact, merger->files_by_fact.items[row]);
    else
        VECTOR_PUSH(&into->facts, fact);
    merger->files_by_fact.items[row]++;
}

// Sixty-four ranks with the same trouble make one warning, which names the first of them.
static void merge_warning(struct merger *merger, struct warning warning)
{
    struct trace *into = merger->into;
    for (size_t row = 0; row < into->warnings.count; row++) {
        struct warning *known = &into->warnings.items[row];
        if (known->message != warning.message)
            continue;
        if (__builtin_add_overflow(known->count, warning.count, &known->count))
            known->count = INT64_MAX;
        VECTOR_EXTEND(&merger->files_by_warning, row + 1);
        merger->files_by_warning.items[row]++;
        return;
    }
    VECTOR_PUSH(&into->warnings, warning);
}

static void merge_span_rule(struct trace *into, string_id rule)
{
    VECTOR_EACH (known, &into->span_rules)
        if (*known == rule)
            return;
    VECTOR_PUSH(&into->span_rules, rule);
}

void merge_notes(struct merger *merger, struct translation *ids)
{
    const struct trace *from = ids->from;
    VECTOR_EACH (fact, &from->facts)
        merge_fact(merger, translate_argument(ids, *fact));
    VECTOR_EACH (original, &from->warnings) {
        struct warning warning = *original;
        warning.file = warning.file ? warning.file : from->path;
        translate_rows(ids, table_schema_of(TABLE_ID(warnings)), &warning, 1);
        merge_warning(merger, warning);
    }
    VECTOR_EACH (rule, &from->span_rules)
        merge_span_rule(merger->into, translate_string(ids, *rule));
    if (!merger->into->code_patterns.count) // All files are read with the same ones.
        VECTOR_EACH (pattern, &from->code_patterns)
            VECTOR_PUSH(
                &merger->into->code_patterns,
                (struct code_pattern){translate_string(ids, pattern->text), pattern->is_own});
    // The first file's keys stand for the job's, but for its rank and its machine's devices.
    if (!merger->parts.count)
        VECTOR_EACH (key, &from->metadata)
            if (strcmp(trace_text(from, key->name), "distributedInfo") != 0 &&
                strcmp(trace_text(from, key->name), "deviceProperties") != 0)
                VECTOR_PUSH(&merger->into->metadata, translate_argument(ids, *key));
}

void merge_notes_finish(struct merger *merger)
{
    struct trace *into = merger->into;
    for (size_t row = 0; row < merger->files_by_warning.count; row++) {
        struct warning *warning = &into->warnings.items[row];
        uint32_t more = merger->files_by_warning.items[row];
        if (more)
            warning->file =
                trace_intern_format(into, "%s and %u more file%s", trace_text(into, warning->file),
                                    more, units_plural(more));
    }
}

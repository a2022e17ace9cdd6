// Writes a window's events, and the records that they lead to, as a recording of their own.
#include "recording/window/window.h"

#include <sys/param.h>

struct excerpt {
    struct recording_window *window;
    struct writer *writer;
    struct map strings; // From the recording's numbers to the writer's.
    struct map wanted;  // A set of struct record_key, which is also the queue of those to write.
    struct buffer arguments; // Those of the hit being written.
};

typedef void record_visitor(struct excerpt *excerpt, int64_t type, const int64_t *record);

static void excerpt_deinit(struct excerpt *excerpt)
{
    map_deinit(&excerpt->strings);
    map_deinit(&excerpt->wanted);
    buffer_deinit(&excerpt->arguments);
}

static int64_t copy_string(struct excerpt *excerpt, int64_t string)
{
    struct record_key key = {.type = RECORD_STRINGS, .number = string};
    int64_t *number = map_ensure(&excerpt->strings, &string);
    if (!*number) {
        SCOPED(buffer) text = {0};
        record_cache_get(&excerpt->window->definitions, key, &text);
        *number = writer_string(excerpt->writer, buffer_text(&text), text.size);
    }
    return *number;
}

static void follow_links(struct excerpt *excerpt, int64_t type, const int64_t *record)
{
    RECORD_FIELD_EACH (field, record_schema_of((uint64_t)type)) {
        if (field->kind != RECORD_FIELD_REFERENCE || !record_schema_of(field->target)->window_role)
            continue;
        struct record_key key = record_key_in((uint64_t)type, record, field);
        map_intern(&excerpt->wanted, &key);
        if (key.type == RECORD_CLOCK)
            map_intern(&excerpt->wanted,
                       &(struct record_key){RECORD_CLOCK, key.scope, RECORDED_SCOPE_CLOCK});
    }
}

static void copy_text_arguments(struct excerpt *excerpt, struct record_hit *hit, size_t width)
{
    struct buffer *found = &excerpt->arguments;
    found->size = 0;
    record_cache_get(&excerpt->window->definitions,
                     (struct record_key){RECORD_PROBE_ARGUMENT, 0, hit->probe}, found);
    const struct record_probe_argument *arguments = (const void *)found->bytes;
    size_t value_count = width - offsetof(struct record_hit, values) / sizeof(int64_t);
    for (size_t i = 0; i < MIN(found->size / sizeof *arguments, value_count); i++)
        if (arguments[i].type == RECORDED_ARGUMENT_TEXT)
            hit->values[i] = copy_string(excerpt, hit->values[i]);
}

static void write_record(struct excerpt *excerpt, int64_t type, const int64_t *original)
{
    const struct record_schema *schema = record_schema_of((uint64_t)type);
    int64_t record[RECORD_MAX_FIELDS];
    memcpy(record, original, schema->width * sizeof *record);
    RECORD_FIELD_EACH (field, schema)
        if (field->kind == RECORD_FIELD_REFERENCE && field->target == RECORD_STRINGS)
            record[field->index] = copy_string(excerpt, record[field->index]);
    if (type >= RECORD_HIT_OF_3 && type <= RECORD_HIT_OF_24)
        copy_text_arguments(excerpt, (struct record_hit *)record, schema->width);
    writer_append(excerpt->writer, (unsigned)type, record);
}

// A thread that has slept since before the window is read again, as it were, at its start.
static void visit_threads(struct excerpt *excerpt, record_visitor *visit)
{
    const struct recording_window *window = excerpt->window;
    for (size_t i = 0; i < window->threads.count; i++) {
        struct thread_memory memory = *(struct thread_memory *)map_value(&window->threads, i);
        visit(excerpt, RECORD_STATE, (const int64_t *)&memory.state);
        if (memory.state.state != RECORDED_BLOCKED || memory.sleep.time_ns < memory.state.time_ns)
            continue;
        memory.sleep.time_ns = window->start_ns;
        memory.sleep.reading_ns = 0;
        visit(excerpt, RECORD_SLEEP, (const int64_t *)&memory.sleep);
    }
}

static void visit_events(struct excerpt *excerpt, record_visitor *visit)
{
    const struct recording_window *window = excerpt->window;
    visit_threads(excerpt, visit);
    for (size_t i = 0; i < window->open_ranges.count; i++) {
        const struct open_range *range = map_value(&window->open_ranges, i);
        if (range->has_start)
            visit(excerpt, RECORD_ANNOTATION, (const int64_t *)&range->start);
    }
    VECTOR_EACH (slice, &window->slices) {
        for (const int64_t *entry = NULL; (entry = slice_next(slice, entry));) {
            if (record_schema_of((uint64_t)*entry)->window_role == WINDOW_READING
                    ? entry[1] > window->start_ns && entry[1] <= window->end_ns
                    : slice->end_ns <= window->end_ns)
                visit(excerpt, *entry, entry + 1);
        }
    }
}

// Returns how many records the key has.
static size_t visit_key(struct excerpt *excerpt, struct record_key key, record_visitor *visit)
{
    struct recording_window *window = excerpt->window;
    const struct record_schema *schema = record_schema_of((uint64_t)key.type);
    SCOPED(buffer) records = {0};
    record_cache_get(schema->window_role == WINDOW_WORK ? &window->past_work : &window->definitions,
                     key, &records);
    size_t count = records.size / sizeof(int64_t) / schema->width;
    for (size_t i = 0; i < count; i++)
        visit(excerpt, key.type, (const int64_t *)records.bytes + i * schema->width);
    return count;
}

static int compare_keys(const void *left_pointer, const void *right_pointer)
{
    const struct record_key *left = left_pointer, *right = right_pointer;
    int order = COMPARE(left->type, right->type);
    return order ? order : COMPARE(left->number, right->number);
}

// In order of type and number, each definition comes after those that it refers to.
static void copy_wanted(struct excerpt *excerpt)
{
    AUTO_VECTOR VECTOR(struct record_key) found = {0};
    for (size_t i = 0; i < excerpt->wanted.count; i++) {
        struct record_key key = *(const struct record_key *)map_key(&excerpt->wanted, i);
        if (visit_key(excerpt, key, follow_links))
            VECTOR_PUSH(&found, key);
    }
    VECTOR_SORT(&found, compare_keys);
    VECTOR_EACH (key, &found)
        visit_key(excerpt, *key, write_record);
}

void recording_window_write(struct recording_window *window, struct writer *writer)
{
    SCOPED(excerpt) excerpt = {window, writer, MAP_OF(int64_t, int64_t), SET_OF(struct record_key)};
    RECORD_WRITE(writer, RECORD_START, (struct record_start){window->start_ns, .rank = -1});
    RECORD_WRITE(writer, RECORD_SAMPLER, window->sampler);
    for (string_id rule = 1; rule <= window->span_rules.strings.count; rule++)
        RECORD_WRITE(writer, RECORD_SPAN_RULE,
                     (struct record_span_rule){
                         writer_text(writer, string_pool_text(&window->span_rules, rule))});
    // A probe must come before its hits, and a large excerpt takes several chunks.
    visit_events(&excerpt, follow_links);
    copy_wanted(&excerpt);
    visit_events(&excerpt, write_record);
    RECORD_WRITE(writer, RECORD_PROGRESS, (struct record_progress){window->end_ns, true});
    writer_flush(writer);
}

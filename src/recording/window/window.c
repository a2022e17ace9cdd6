// Takes records into a window, and lets the old ones go.
#include "recording/window/window.h"

enum {
    DEFINITION_LIMIT = 1 << 19, // More than the recorder remembers before it defines anew.
    PAST_WORK_LIMIT = 1 << 16,
    HELD_WORD_LIMIT = 2 << 20,
    OPEN_RANGE_LIMIT = 1 << 12,
    REMARK_LIMIT = 4,
};

struct range_key {
    int64_t scope, number;
};

void recording_window_init(struct recording_window *window, int64_t length_ns)
{
    *window = (struct recording_window){length_ns, .threads = MAP_OF(int64_t, struct thread_memory),
                                        .open_ranges = MAP_OF(struct range_key, struct open_range)};
    record_cache_init(&window->definitions, DEFINITION_LIMIT);
    record_cache_init(&window->past_work, PAST_WORK_LIMIT);
}

void recording_window_deinit(struct recording_window *window)
{
    string_pool_deinit(&window->remarks);
    record_cache_deinit(&window->definitions);
    record_cache_deinit(&window->past_work);
    map_deinit(&window->threads);
    map_deinit(&window->open_ranges);
    string_pool_deinit(&window->span_rules);
    VECTOR_EACH (slice, &window->slices)
        VECTOR_FREE(&slice->words);
    VECTOR_FREE(&window->slices);
    VECTOR_FREE(&window->filling.words);
}

// Parts add up. Any other record replaces the one that has its key.
static void keep_by_key(struct record_cache *cache, uint64_t type, const int64_t *record)
{
    struct record_key key = record_key_in(type, record, record_find_field(type, RECORD_FIELD_KEY));
    size_t size = record_size(type);
    if (record_schema_of(type)->window_role != WINDOW_PART) {
        record_cache_put(cache, key, record, size);
        return;
    }
    SCOPED(buffer) parts = {0};
    record_cache_get(cache, key, &parts);
    buffer_append(&parts, record, size);
    record_cache_put(cache, key, parts.bytes, parts.size);
}

// Seeing the same changes again, in the same order, does no harm.
static void remember_state(struct map *threads, const struct record_state *change)
{
    struct record_state *state =
        &((struct thread_memory *)map_ensure(threads, &change->thread))->state;
    if (change->time_ns < state->time_ns)
        return;
    if (change->state != RECORDED_WOKEN)
        *state = *change;
    else if (state->state == RECORDED_BLOCKED)
        state->state = RECORDED_RUNNABLE;
}

static void remember_threads(struct map *threads, const struct window_slice *slice,
                             int64_t until_ns)
{
    for (const int64_t *entry = NULL; (entry = slice_next(slice, entry));) {
        const struct record_sleep *sleep = (const void *)(entry + 1);
        if (*entry == RECORD_STATE && entry[1] <= until_ns)
            remember_state(threads, (const void *)(entry + 1));
        else if (*entry == RECORD_SLEEP && sleep->time_ns <= until_ns)
            ((struct thread_memory *)map_ensure(threads, &sleep->thread))->sleep = *sleep;
    }
}

static void forget_ended_threads(struct map *threads)
{
    SCOPED(map) all = *threads;
    *threads = MAP_OF(int64_t, struct thread_memory);
    for (size_t i = 0; i < all.count; i++) {
        const struct thread_memory *memory = map_value(&all, i);
        if (memory->state.state != RECORDED_GONE)
            *(struct thread_memory *)map_ensure(threads, map_key(&all, i)) = *memory;
    }
}

static void remember_ranges(struct map *ranges, const struct window_slice *slice)
{
    for (const int64_t *entry = NULL; (entry = slice_next(slice, entry));) {
        const struct record_annotation *start = (const void *)(entry + 1);
        const struct record_range_end *end = (const void *)(entry + 1);
        struct open_range *range;
        if (*entry == RECORD_ANNOTATION && start->open_range) {
            range = map_ensure(ranges, &(struct range_key){start->scope, start->open_range});
            range->start = *start;
            range->has_start = true;
        } else if (*entry == RECORD_RANGE_END) {
            range = map_ensure(ranges, &(struct range_key){end->scope, end->open_range});
            range->has_end = true;
        }
    }
}

// A range also ends with its thread. Of a program that never closes any, the first are kept.
static void forget_ended_ranges(struct map *ranges, const struct map *threads)
{
    SCOPED(map) all = *ranges;
    *ranges = MAP_OF(struct range_key, struct open_range);
    for (size_t i = 0; i < all.count && ranges->count < OPEN_RANGE_LIMIT; i++) {
        const struct open_range *range = map_value(&all, i);
        const struct thread_memory *owner = map_find(threads, &range->start.range.thread);
        if (range->has_start != range->has_end && !(owner && owner->state.state == RECORDED_GONE))
            *(struct open_range *)map_ensure(ranges, map_key(&all, i)) = *range;
    }
}

static void drop_oldest_slice(struct recording_window *window)
{
    struct window_slice *oldest = window->slices.items;
    window->start_ns = oldest->end_ns;
    remember_threads(&window->threads, oldest, INT64_MAX);
    remember_ranges(&window->open_ranges, oldest);
    for (const int64_t *entry = NULL; (entry = slice_next(oldest, entry));)
        if (record_find_field((uint64_t)*entry, RECORD_FIELD_KEY))
            keep_by_key(&window->past_work, (uint64_t)*entry, entry + 1);
    VECTOR_FREE(&oldest->words);
    memmove(oldest, oldest + 1, --window->slices.count * sizeof *oldest);
}

static size_t count_held_words(const struct recording_window *window)
{
    size_t count = 0;
    VECTOR_EACH (slice, &window->slices)
        count += slice->words.count;
    return count;
}

// The window ends one flush ago, since the names of new addresses come a flush after their samples.
static void advance(struct recording_window *window, struct record_progress progress)
{
    window->is_final = progress.is_final;
    if (window->slices.count)
        window->end_ns = VECTOR_LAST(&window->slices)->end_ns;
    window->filling.end_ns = progress.time_ns;
    VECTOR_PUSH(&window->slices, window->filling);
    window->filling = (struct window_slice){0};
    while (window->slices.count > 2 && window->slices.items->end_ns < window->end_ns &&
           (window->end_ns - window->start_ns > window->length_ns ||
            count_held_words(window) > HELD_WORD_LIMIT))
        drop_oldest_slice(window);
    VECTOR_EACH (slice, &window->slices) // A record may come a flush later than its time.
        remember_threads(&window->threads, slice, window->start_ns);
    forget_ended_ranges(&window->open_ranges, &window->threads);
    forget_ended_threads(&window->threads);
}

static void add_strings(struct recording_window *window, struct batch *batch)
{
    uint64_t number;
    for (struct cursor text; batch_next_string(batch, &number, &text);)
        record_cache_put(&window->definitions,
                         (struct record_key){RECORD_STRINGS, 0, (int64_t)number}, text.at,
                         text.left);
}

static void add_records(struct recording_window *window, struct batch *batch)
{
    const struct record_schema *schema = record_schema_of(batch->type);
    int64_t record[RECORD_MAX_FIELDS];
    while (batch_next(batch, record, record_size(batch->type))) {
        if (batch->type == RECORD_LABEL &&
            ((const struct record_label *)record)->kind != RECORDED_THREAD_LABEL)
            continue;
        if (schema->window_role == WINDOW_DEFINITION || schema->window_role == WINDOW_PART) {
            keep_by_key(&window->definitions, batch->type, record);
            continue;
        }
        VECTOR_PUSH(&window->filling.words, (int64_t)batch->type);
        for (size_t i = 0; i < schema->width; i++)
            VECTOR_PUSH(&window->filling.words, record[i]);
    }
    window->has_device |= batch->type == RECORD_OPERATION;
}

static void keep_text(struct recording_window *window, int64_t string, struct string_pool *pool)
{
    SCOPED(buffer) text = {0};
    record_cache_get(&window->definitions, (struct record_key){RECORD_STRINGS, 0, string}, &text);
    string_pool_intern(pool, buffer_text(&text), text.size);
}

// A remark reads as a loss of nothing.
static void add_remarks(struct recording_window *window, struct batch *batch)
{
    RECORD_EACH (struct record_loss, loss, batch) {
        window->lost_events += loss.count;
        if (window->remarks.strings.count < REMARK_LIMIT)
            keep_text(window, loss.message, &window->remarks);
    }
}

static void add_span_rules(struct recording_window *window, struct batch *batch)
{
    RECORD_EACH (struct record_span_rule, rule, batch)
        keep_text(window, rule.text, &window->span_rules);
}

void recording_window_add(struct recording_window *window, struct cursor contents)
{
    struct record_progress progress = {0};
    for (struct batch batch; batch_open(&contents, &batch);) {
        struct record_start start;
        if (batch.type == RECORD_STRINGS)
            add_strings(window, &batch);
        else if (batch.type == RECORD_START && batch_next(&batch, &start, sizeof start))
            window->first_ns = window->start_ns = window->end_ns = start.time_ns;
        else if (batch.type == RECORD_PROGRESS)
            batch_next(&batch, &progress, sizeof progress);
        else if (batch.type == RECORD_SAMPLER)
            batch_next(&batch, &window->sampler, sizeof window->sampler);
        else if (batch.type == RECORD_REMARK || batch.type == RECORD_LOSS)
            add_remarks(window, &batch);
        else if (batch.type == RECORD_SPAN_RULE)
            add_span_rules(window, &batch);
        else if (record_schema_of(batch.type)->window_role != WINDOW_NONE)
            add_records(window, &batch);
    }
    if (progress.time_ns)
        advance(window, progress);
}

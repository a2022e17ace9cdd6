// merge_rows.c: appends one trace's tables to another's. Since its threads and devices come last,
// tables that are sorted by those stay sorted.
//
// Example: `into` has 3 threads and correlations up to 90, and its clock is 5 ns ahead. A call on
// thread 1 at time 100 with correlation 7 arrives on thread 4 at time 105 with correlation 97.
#include "model/merge_passes.h"

#include <sys/param.h>

// Rows are changed a field at a time, in batches that stay in the cache.
enum { BATCH_ROWS = 256 };

// What is added to row numbers, correlations and times.
struct offsets {
    struct trace before; // Only the counts of its tables are valid.
    uint64_t correlation, last_correlation;
    int64_t time_ns;
};

// Some rows of a table, or one member of each.
struct strided {
    uint8_t *first;
    size_t count, stride;
};

static void move_times(struct strided times, int64_t by_ns)
{
    for (size_t i = 0; i < times.count; i++)
        *(int64_t *)(times.first + i * times.stride) += by_ns;
}

static void move_correlations(struct strided correlations, struct offsets *by)
{
    for (size_t i = 0; i < correlations.count; i++) {
        uint64_t *correlation = (void *)(correlations.first + i * correlations.stride);
        *correlation += *correlation ? by->correlation : 0;
        if (*correlation > by->last_correlation)
            by->last_correlation = *correlation;
    }
}

static void move_row_numbers(struct strided rows, const struct field *field,
                             const struct offsets *by)
{
    uint32_t none = field->kind == FIELD_ROW ? NO_ROW : 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint8_t *row = rows.first + i * rows.stride;
        uint32_t *number = (void *)(row + field->offset);
        if (*number != none)
            *number += (uint32_t)trace_rows(&by->before, field_table(field, row))->count;
    }
}

static void move_field(struct strided rows, const struct field *field, struct offsets *by)
{
    struct strided members = rows, ends = rows;
    members.first += field->offset;
    ends.first += field->offset + sizeof(int64_t);
    if (field->kind == FIELD_TIME || field->kind == FIELD_INTERVAL)
        move_times(members, by->time_ns);
    if (field->kind == FIELD_INTERVAL)
        move_times(ends, by->time_ns);
    if (field->kind == FIELD_CORRELATION)
        move_correlations(members, by);
    if (field->kind == FIELD_ROW || field->kind == FIELD_ROW_PLUS_ONE)
        move_row_numbers(rows, field, by);
}

static void append_rows(struct translation *ids, const struct table_schema *table, size_t first,
                        size_t count, struct offsets *by)
{
    struct rows *rows = trace_rows(ids->into, table->id);
    if (rows->count + count > rows->capacity)
        rows->items =
            vector_grow(rows->items, &rows->capacity, rows->count + count, table->row_size);
    struct strided added = {.first = trace_row(ids->into, table, rows->count),
                            .count = count,
                            .stride = table->row_size};
    memcpy(added.first, trace_row(ids->from, table, first), count * table->row_size);
    rows->count += count;
    translate_rows(ids, table, added.first, count);
    FIELD_EACH (field, table->fields)
        if (!field->derive)
            move_field(added, field, by);
}

void merge_rows(struct merger *merger, struct translation *ids, int64_t shift_ns)
{
    struct offsets by = {.before = *merger->into,
                         .correlation = merger->last_correlation,
                         .last_correlation = merger->last_correlation,
                         .time_ns = shift_ns};
    TABLE_EACH (table) {
        if (table->scope != SCOPE_EVENTS && table->scope != SCOPE_RANKS)
            continue;
        size_t count = trace_rows(ids->from, table->id)->count;
        for (size_t first = 0; first < count; first += BATCH_ROWS)
            append_rows(ids, table, first, MIN(count - first, BATCH_ROWS), &by);
    }
    merger->last_correlation = by.last_correlation;
}

static const struct field *rank_field(const struct table_schema *table)
{
    const struct field *field = table->fields;
    while (!field->name || strcmp(field->name, "rank") != 0)
        field++;
    return field;
}

void merge_ranks(struct translation *ids, int64_t shift_ns, int32_t skipped_rank)
{
    struct offsets by = {.before = *ids->into, .time_ns = shift_ns};
    TABLE_EACH (table) {
        if (table->scope != SCOPE_RANKS)
            continue;
        const struct field *rank = rank_field(table);
        for (size_t row = 0; row < trace_rows(ids->from, table->id)->count; row++)
            if (field_value(rank, ids->from, trace_row(ids->from, table, row)) != skipped_rank)
                append_rows(ids, table, row, 1, &by);
    }
}

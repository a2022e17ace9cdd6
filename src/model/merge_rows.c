// merge_rows.c: appends one trace's tables to another's. Since its threads and devices come last,
// tables that are sorted by those stay sorted.
//
// Example: `into` has 3 threads and correlations up to 90, and its clock is 5 ns ahead. A call on
// thread 1 at time 100 with correlation 7 arrives on thread 4 at time 105 with correlation 97.
#include "model/merge_passes.h"

// What is added to row numbers, correlations and times.
struct offsets {
    struct trace before; // Only the counts of its tables are valid.
    uint64_t correlation, last_correlation;
    int64_t time_ns;
};

static void move_field(const struct field *field, void *row, struct offsets *by)
{
    void *member = (char *)row + field->offset;
    if (field->kind == FIELD_TIME) {
        *(int64_t *)member += by->time_ns;
    } else if (field->kind == FIELD_INTERVAL) {
        ((int64_t *)member)[0] += by->time_ns;
        ((int64_t *)member)[1] += by->time_ns;
    } else if (field->kind == FIELD_CORRELATION) {
        uint64_t *correlation = member;
        *correlation += *correlation ? by->correlation : 0;
        if (*correlation > by->last_correlation)
            by->last_correlation = *correlation;
    } else if (field->kind == FIELD_ROW || field->kind == FIELD_ROW_PLUS_ONE) {
        uint32_t *number = member;
        if (*number != (field->kind == FIELD_ROW ? NO_ROW : 0))
            *number += (uint32_t)trace_rows(&by->before, field_table(field, row))->count;
    }
}

static void append_row(struct translation *ids, const struct table_schema *table,
                       const void *original, struct offsets *by)
{
    struct rows *rows = trace_rows(ids->into, table->id);
    if (rows->count == rows->capacity)
        rows->items = vector_grow(rows->items, &rows->capacity, rows->count + 1, table->row_size);
    void *row = memcpy(trace_row(ids->into, table, rows->count++), original, table->row_size);
    translate_row(ids, table->fields, row);
    FIELD_EACH (field, table->fields)
        if (!field->derive)
            move_field(field, row, by);
}

void merge_rows(struct merger *merger, struct translation *ids, int64_t shift_ns)
{
    struct offsets by = {.before = *merger->into,
                         .correlation = merger->last_correlation,
                         .last_correlation = merger->last_correlation,
                         .time_ns = shift_ns};
    TABLE_EACH (table)
        if (table->scope == SCOPE_EVENTS || table->scope == SCOPE_RANKS)
            for (size_t row = 0; row < trace_rows(ids->from, table->id)->count; row++)
                append_row(ids, table, trace_row(ids->from, table, row), &by);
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
        for (size_t row = 0; row < trace_rows(ids->from, table->id)->count; row++) {
            const void *original = trace_row(ids->from, table, row);
            if (field_value(rank, ids->from, original) != skipped_rank)
                append_row(ids, table, original, &by);
        }
    }
}

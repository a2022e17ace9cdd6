#include "model/renumber.h"

#include <sys/param.h>

static void follow_field(struct trace *trace, const struct table_schema *table,
                         const struct field *field, table_id moved, const uint32_t *numbers)
{
    uint32_t base = field->kind == FIELD_ROW_PLUS_ONE;
    for (size_t i = 0; i < trace_rows(trace, table->id)->count; i++) {
        char *row = trace_row(trace, table, i);
        uint32_t *number = (uint32_t *)(row + field->offset);
        if (field_table(field, row) == moved && *number - base != NO_ROW)
            *number = numbers[*number - base] + base;
    }
}

static void follow_references(struct trace *trace, table_id moved, const uint32_t *numbers)
{
    TABLE_EACH (table) {
        if (!table->fields)
            continue;
        FIELD_EACH (field, table->fields)
            if ((field->kind == FIELD_ROW || field->kind == FIELD_ROW_PLUS_ONE) && !field->derive &&
                (field->choose_table || field->table == moved))
                follow_field(trace, table, field, moved, numbers);
    }
}

void trace_renumber(struct trace *trace, table_id table, const uint32_t *numbers)
{
    size_t row_size = table_schema_of(table)->row_size, count = 0;
    struct rows *rows = trace_rows(trace, table);
    if (!rows->count)
        return;
    AUTO_FREE uint8_t *moved = memory_new(rows->count, row_size);
    for (size_t row = rows->count; row-- > 0;) {
        memcpy(moved + numbers[row] * row_size, rows->items + row * row_size, row_size);
        count = MAX(count, (size_t)numbers[row] + 1);
    }
    memcpy(rows->items, moved, count * row_size);
    rows->count = count;
    follow_references(trace, table, numbers);
}

struct place {
    int64_t start_ns;
    uint32_t lane, row;
};

static int compare_places(const void *left_pointer, const void *right_pointer)
{
    const struct place *left = left_pointer, *right = right_pointer;
    if (left->lane != right->lane)
        return COMPARE(left->lane, right->lane);
    return left->start_ns != right->start_ns ? COMPARE(left->start_ns, right->start_ns)
                                             : COMPARE(left->row, right->row);
}

static void sort_by(struct trace *trace, const struct table_schema *table, const struct field *lane)
{
    AUTO_VECTOR VECTOR(struct place) places = {0};
    VECTOR_RESERVE(&places, trace_rows(trace, table->id)->count);
    for (uint32_t i = 0; i < trace_rows(trace, table->id)->count; i++) {
        const void *row = trace_row(trace, table, i);
        VECTOR_PUSH(
            &places,
            (struct place){.start_ns = table->timing ? table_row_times(table, row).start_ns : 0,
                           .lane = (uint32_t)field_value(lane, trace, row),
                           .row = i});
    }
    VECTOR_SORT(&places, compare_places);
    AUTO_FREE uint32_t *numbers = memory_new(places.count, sizeof *numbers);
    for (uint32_t i = 0; i < places.count; i++)
        numbers[places.items[i].row] = i;
    trace_renumber(trace, table->id, numbers);
}

// A table of links goes by its first field, which is a row on the timeline.
static bool holds_links(const struct table_schema *table)
{
    const struct field *first = table->fields;
    return !table->timing && first && first->kind == FIELD_ROW && first->table &&
           table_schema_of(first->table)->timing;
}

void trace_restore_order(struct trace *trace)
{
    TABLE_EACH (table)
        if (table->timing && table_lane_field(table))
            sort_by(trace, table, table_lane_field(table));
    TABLE_EACH (table)
        if (holds_links(table))
            sort_by(trace, table, table->fields);
}

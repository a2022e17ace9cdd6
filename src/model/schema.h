// schema.h: describes each table of a trace once, for the code that treats all tables alike.
//
// Freeing, merging, translating ids, sorting, setting wild times aside, the trace's extent and the
// SQLite export all walk `trace_tables`. So a new table is a VECTOR in `struct trace` and an entry
// in schema.c, and a new member of a row is one field there:
//
//     {ROWS(lock_waits), .name = "lock_waits", .timing = TIMING_INTERVAL, .noun = "lock waits",
//      FIELDS({"thread_id", FIELD_ROW, AT(lock_wait, thread), IN(threads)},
//             {"", FIELD_INTERVAL, AT(lock_wait, start_ns)},
//             {"stack_id", FIELD_STACK, AT(lock_wait, stack)})},
//
// Every member that holds a time, an id or a row number needs a field. Others are copied as they
// are, and need one only to appear in SQL.
#pragma once
#include "model/trace.h"

// A table is known by its place in `struct trace`: TABLE_ID(spans).
typedef size_t table_id;
#define TABLE_ID(member) offsetof(struct trace, member)

enum field_kind {
    FIELD_END, // Closes a list of fields.
    FIELD_INTEGER,
    FIELD_REAL,
    FIELD_ADDRESS,
    FIELD_WORD, // An enumerator, which `words` names.
    FIELD_FLAG, // The bit `mask` of its member.
    FIELD_TIME,
    FIELD_INTERVAL, // A start and the end after it. SQL adds start_ns and so on to its name.
    FIELD_CORRELATION,
    FIELD_ROW,          // A row of `table`, or NO_ROW.
    FIELD_ROW_PLUS_ONE, // One more than a row of `table`; 0 for none.
    FIELD_TEXT,
    FIELD_FRAME,
    FIELD_STACK,
    FIELD_SHAPE, // In SQL, the columns of `shape_fields`.
    FIELD_ARGUMENTS,
    FIELD_VALUE, // The value of a `struct argument`, whose name is a field of its own.
};

// The values of a number that mean "unknown", besides NO_NUMBER.
enum unknown_numbers { UNKNOWN_NEVER, UNKNOWN_IF_NEGATIVE, UNKNOWN_UNLESS_POSITIVE };

struct field {
    const char *name; // Its column in SQL; NULL to leave it out.
    enum field_kind kind;
    size_t offset, size;
    // For a field that is not stored but follows from the row: gives its value.
    int64_t (*derive)(const struct trace *trace, const void *row);

    table_id table;
    table_id (*choose_table)(const void *row); // In place of `table`, where rows differ.
    bool is_lane;                              // The table is sorted by this row number first.
    const char *const *words;
    unsigned mask;
    enum unknown_numbers unknown;
};

enum table_scope {
    SCOPE_EVENTS, // What ran. Appended by a merge, and freed by `trace_drop_rows`.
    SCOPE_TRIALS, // The same, but merge.c joins it, as shards may repeat rows.
    SCOPE_RANKS,  // What stays of a rank that is not read in full. Has a field named "rank".
    SCOPE_NOTES,  // Outlives `trace_drop_rows`. A merge joins it by its own rule, or not at all.
};

// Any but TIMING_NONE puts a table on the timeline: its rows begin with their time, or their start
// and end, are sorted by lane and time, and count towards the trace's extent. set_aside.c says
// which times it takes for wild.
enum table_timing {
    TIMING_NONE,
    TIMING_INSTANT,
    TIMING_INTERVAL,     // Times that we measured ourselves.
    TIMING_HOST_EVENT,   // Intervals that another tool may have given, on the host's clock.
    TIMING_DEVICE_EVENT, // The same, on a device's.
};

struct table_schema {
    table_id id;
    size_t row_size;
    const char *name; // In SQL; NULL to leave it out.
    const struct field *fields;
    enum table_scope scope;
    enum table_timing timing;
    const char *noun; // For intervals: what a warning calls its rows.
    // Orders rows of one lane and time, so that a file's order is moot. NULL keeps their order.
    int (*break_tie)(const struct trace *trace, const void *left, const void *right);
    size_t lane_range; // If not 0, the offset of its `struct row_range` in each lane's row.
};

// Ends with an entry whose id is 0.
extern const struct table_schema trace_tables[];
extern const struct field frame_fields[], shape_fields[];

// NOLINTBEGIN(bugprone-macro-parentheses): types and declared names take no parentheses.
#define TABLE_EACH(table) for (const struct table_schema *table = trace_tables; table->id; table++)
#define FIELD_EACH(item, list) for (const struct field *item = list; item->kind; item++)
#define AT(type, member) \
    .offset = offsetof(struct type, member), .size = sizeof((struct type *)0)->member
#define IN(member) .table = TABLE_ID(member)
// NOLINTEND(bugprone-macro-parentheses)
#define FIELDS(...) .fields = ((const struct field[]){__VA_ARGS__, {0}})

const struct table_schema *table_schema_of(table_id id);

// NULL if the table has only one lane.
const struct field *table_lane_field(const struct table_schema *table);

// Any table's VECTOR. `count` and `capacity` are in rows.
struct __attribute__((may_alias)) rows {
    uint8_t *items;
    size_t count, capacity;
};

// Only the owner of the trace may write through the result.
static inline struct rows *trace_rows(const struct trace *trace, table_id id)
{
    return (struct rows *)((const char *)trace + id);
}

static inline void *trace_row(const struct trace *trace, const struct table_schema *table,
                              size_t row)
{
    return trace_rows(trace, table->id)->items + row * table->row_size;
}

// The value of any field but a real or a `struct argument`; of an interval, its start.
static inline int64_t field_value(const struct field *field, const struct trace *trace,
                                  const void *row)
{
    const void *member = (const char *)row + field->offset;
    if (field->derive)
        return field->derive(trace, row);
    if (field->size == sizeof(int32_t))
        return field->unknown == UNKNOWN_IF_NEGATIVE ? *(const int32_t *)member
                                                     : (int64_t) * (const uint32_t *)member;
    if (field->size == sizeof(int64_t))
        return *(const int64_t *)member;
    return field->size == sizeof(uint16_t) ? *(const uint16_t *)member : *(const uint8_t *)member;
}

// The table that a row number refers to.
static inline table_id field_table(const struct field *field, const void *row)
{
    return field->choose_table ? field->choose_table(row) : field->table;
}

// Of a row of a table that is on the timeline.
static inline struct interval table_row_times(const struct table_schema *table, const void *row)
{
    const int64_t *times = row;
    return (struct interval){times[0], times[table->timing != TIMING_INSTANT]};
}

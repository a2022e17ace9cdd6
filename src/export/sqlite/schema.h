// schema.h: the tables of the SQLite export, and how each row of a trace fills one.
#pragma once
#include "base/buffer.h"
#include "model/trace.h"

#include <sqlite3.h>

// Values are put in the order of the table's columns, after its `id`.
struct sql_row {
    const struct trace *trace;
    sqlite3_stmt *statement;
    int column;
    struct buffer scratch;
};

struct sql_table {
    const char *name;
    const char *columns; // After `id`, which is the number of the trace's row.
    size_t (*count)(const struct trace *trace);
    void (*put)(struct sql_row *row, size_t number);
};

// Ends with an entry that has no name.
extern const struct sql_table sql_tables[];

// NO_NUMBER, NO_ROW, the empty string and an empty list are each NULL.
void sql_put_integer(struct sql_row *row, int64_t value);
void sql_put_row(struct sql_row *row, uint32_t number);
void sql_put_real(struct sql_row *row, double value);
void sql_put_word(struct sql_row *row, const char *word);
void sql_put_text(struct sql_row *row, string_id text);
void sql_put_value(struct sql_row *row, const struct argument *value);
void sql_put_arguments(struct sql_row *row, arguments_id arguments);

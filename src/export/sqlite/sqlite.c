// An SQLite database with a table for each kind of row. Every value is bound, never spliced.
#include "base/scratch_file.h"
#include "export/exporter.h"
#include "export/frame_text.h"
#include "export/json_output.h"
#include "export/sqlite/schema.h"

#include <unistd.h>

enum { COPY_BYTES = 64 << 10 };

// Nothing needs to survive a failure, since the file then never appears.
static const char opening[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                              "PRAGMA user_version = 1; BEGIN";

void sql_put_integer(struct sql_row *row, int64_t value)
{
    if (value == NO_NUMBER)
        sqlite3_bind_null(row->statement, ++row->column);
    else
        sqlite3_bind_int64(row->statement, ++row->column, value);
}

void sql_put_row(struct sql_row *row, uint32_t number)
{
    sql_put_integer(row, number == NO_ROW ? NO_NUMBER : number);
}

void sql_put_real(struct sql_row *row, double value)
{
    sqlite3_bind_double(row->statement, ++row->column, value);
}

void sql_put_word(struct sql_row *row, const char *word)
{
    sqlite3_bind_text(row->statement, ++row->column, word && *word ? word : NULL, -1,
                      SQLITE_TRANSIENT);
}

void sql_put_text(struct sql_row *row, string_id text)
{
    sql_put_word(row, trace_text(row->trace, frame_text_valid(row->trace, text)));
}

void sql_put_value(struct sql_row *row, const struct argument *value)
{
    if (value->type == VALUE_TEXT || value->type == VALUE_JSON)
        sql_put_text(row, value->text);
    else if (value->type == VALUE_REAL)
        sql_put_real(row, value->real);
    else
        sql_put_integer(row, value->type == VALUE_NULL ? NO_NUMBER : value->integer);
}

void sql_put_arguments(struct sql_row *row, arguments_id arguments)
{
    row->scratch.size = 0;
    if (arguments)
        json_output_arguments(&row->scratch, row->trace, trace_arguments(row->trace, arguments));
    sql_put_word(row, buffer_text(&row->scratch));
}

static int prepare_table(sqlite3 *database, const struct sql_table *table, sqlite3_stmt **insert)
{
    SCOPED(buffer) sql = {0};
    buffer_format(&sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY, %s)", table->name,
                  table->columns);
    int status = sqlite3_exec(database, buffer_text(&sql), NULL, NULL, NULL);
    sql.size = 0;
    buffer_format(&sql, "INSERT INTO %s VALUES (?, ?", table->name);
    for (const char *comma = table->columns; (comma = strchr(comma, ',')); comma++)
        buffer_append_text(&sql, ", ?");
    buffer_append_byte(&sql, ')');
    return status ? status : sqlite3_prepare_v2(database, buffer_text(&sql), -1, insert, NULL);
}

static int fill_table(sqlite3 *database, const struct trace *trace, const struct sql_table *table)
{
    struct sql_row row = {trace};
    int status = prepare_table(database, table, &row.statement);
    for (size_t number = 0, count = table->count(trace); !status && number < count; number++) {
        row.column = 0;
        sql_put_integer(&row, (int64_t)number);
        table->put(&row, number);
        sqlite3_step(row.statement);
        status = sqlite3_reset(row.statement);
    }
    sqlite3_finalize(row.statement);
    buffer_deinit(&row.scratch);
    return status;
}

static struct error *build_database(const struct trace *trace, const char *path)
{
    sqlite3 *database = NULL;
    int status =
        sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (!status)
        status = sqlite3_exec(database, opening, NULL, NULL, NULL);
    for (const struct sql_table *table = sql_tables; !status && table->name; table++)
        status = fill_table(database, trace, table);
    if (!status)
        status = sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(database);
    return status
               ? error_new("%s, in %s (TMPDIR names another folder)", sqlite3_errstr(status), path)
               : NULL;
}

// SQLite needs a file of its own, and the output may be a pipe, or compressed.
static struct error *write_sqlite(const struct trace *trace, struct outfile *out)
{
    SCOPED(scratch_file) file = {0};
    TRY(scratch_file_init(&file));
    TRY(build_database(trace, file.path));
    char bytes[COPY_BYTES];
    ssize_t size;
    while ((size = read(file.descriptor, bytes, sizeof bytes)) > 0)
        fwrite(bytes, 1, (size_t)size, out->stream);
    return size < 0 ? error_system("cannot read %s", file.path) : NULL;
}

// A database holds the text that defined its tables.
static bool is_sqlite(struct cursor head)
{
    if (!EXPORT_STARTS_WITH(head, "SQLite format 3"))
        return false;
    for (const struct sql_table *table = sql_tables; table->name; table++)
        if (memmem(head.at, head.left, table->columns, strlen(table->columns)))
            return true;
    return false;
}

const struct exporter sqlite_exporter = {
    .name = "sqlite",
    .description = "every event as a row, for SQL",
    .suffixes = {".sqlite", ".sqlite3", ".db"},
    .is_binary = true,
    .needs_details = true,
    .recognizes = is_sqlite,
    .write = write_sqlite,
};

#include "cli/reading.h"

#include "base/clock.h"
#include "cli/console.h"
#include "import/import.h"

#include <stddef.h>
#include <sys/param.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 100, LEAST_WIDTH = 40, MOST_WIDTH = 10000, DEFAULT_ROW_LIMIT = 40 };

#define SELECTS(field) offsetof(struct reading, selection.field)

const struct option_spec reading_options[] = {
    {"from", 0, OPTION_SECONDS, SELECTS(from_ns), "S", "Only time after this, from the start"},
    {"to", 0, OPTION_SECONDS, SELECTS(to_ns), "S", "Only time before this, from the start"},
    {"rank", 0, OPTION_INTEGER, SELECTS(rank), "N", "Only this rank of a job", 0, INT32_MAX},
    {"threads", 0, OPTION_TEXT, SELECTS(threads), "A,B",
     "Only threads whose name contains one of these, or that have one as their id"},
    {"exclude-threads", 0, OPTION_TEXT, SELECTS(excluded_threads), "A,B", "Leave such threads out"},
    {"within", 0, OPTION_TEXT, SELECTS(within), "SPAN", "Only time inside spans of this name"},
    {"slowest", 0, OPTION_REAL, SELECTS(slowest_percent), "PERCENT",
     "With --within: only the slowest of those spans", 1e-6, 100},
    {"span", 0, OPTION_LIST, offsetof(struct reading, span_rules), "RULE",
     "Pair probes into spans: 'NAME: OPEN -> CLOSE [by ARG]'; repeatable"},
    {"strict", 0, OPTION_FLAG, offsetof(struct reading, is_strict), NULL,
     "Fail on a damaged file instead of warning"},
    {0},
};

const char *const reading_format_names[] = {"text", "json", "csv", NULL};

// A line on the terminal, which appears once reading has taken a second.
struct progress {
    int64_t next_ns;
    bool is_shown;
};

static void progress_show(void *context, double share)
{
    struct progress *progress = context;
    int64_t now_ns = clock_now_ns();
    if (now_ns < progress->next_ns)
        return;
    *progress = (struct progress){now_ns + 100 * MILLISECOND_NS, true};
    if (share < 0)
        fputs("\rlanewise: reading\033[K", stderr);
    else
        fprintf(stderr, "\rlanewise: reading, %.0f%%\033[K", share * 100);
}

static void progress_deinit(struct progress *progress)
{
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
}

struct error *reading_load(const struct reading *reading, char *const *paths, size_t count,
                           bool keep_details, struct trace *trace)
{
    if (!count)
        return error_usage("name a recording or a trace to read");
    TRY(selection_check(&reading->selection));
    SCOPED(progress) progress = {clock_now_ns() + SECOND_NS};
    struct import_options options = {
        .keep_details = keep_details,
        .is_strict = reading->is_strict,
        .span_rules = reading->span_rules.items,
        .span_rule_count = reading->span_rules.count,
        .show_progress = isatty(STDERR_FILENO) ? progress_show : NULL,
        .progress_context = &progress,
    };
    TRY(import_paths((const char *const *)paths, count, &options, trace));
    return selection_apply(&reading->selection, trace);
}

struct error *reading_view(const struct reading *reading, char *const *paths, size_t count,
                           const struct view *view, const struct view_options *options,
                           struct trace *trace, struct table *table)
{
    TRY(reading_load(reading, paths, count, options->by_argument != NULL, trace));
    return view_run(view, trace, options, table);
}

void reading_print_warnings(const struct trace *trace)
{
    VECTOR_EACH (warning, &trace->warnings) {
        SCOPED(buffer) sentence = {0};
        render_warning(&sentence, trace, warning);
        console_say("%s: %s", warning->is_damage ? "warning" : "note", buffer_text(&sentence));
    }
}

static struct render_options text_options(FILE *stream)
{
    size_t width = console_width(stream, DEFAULT_WIDTH);
    return (struct render_options){.width = MIN(MAX(width, LEAST_WIDTH), MOST_WIDTH),
                                   .has_color = console_has_color(stream)};
}

// Rows that have no cost are a listing, of which the first are no more telling than the rest.
static bool has_cost(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].flags & COLUMN_IS_TIME)
            return true;
    return table_find_column(table, "change_ns") >= 0;
}

void reading_print_rows(const struct table *table, enum render_format format, int64_t row_limit)
{
    struct render_options options = text_options(stdout);
    options.format = format;
    options.row_limit = row_limit >= 0    ? (size_t)row_limit
                        : has_cost(table) ? DEFAULT_ROW_LIMIT
                                          : 0;
    render_table(stdout, table, &options);
    if (format == RENDER_JSON)
        return;
    fflush(stdout);
    reading_print_warnings(table->trace);
    VECTOR_EACH (warning, &table->warnings)
        console_say("note: %s", trace_text(table->trace, *warning));
}

void reading_print_table(const struct table *table, enum render_format format)
{
    reading_print_rows(table, format, -1);
}

#include "render/html/diff_page.h"

#include "analysis/durations.h"
#include "base/text.h"
#include "base/units.h"
#include "render/html/flame.h"
#include "render/html/page_json.h"
#include "render/html/table_json.h"
#include "render/html/verdict_json.h"

#include <math.h>

static int64_t column_total(const struct table *table, const char *name)
{
    int column = table_find_column(table, name);
    int64_t total = 0;
    for (size_t row = 0; row < table_row_count(table); row++)
        total_add(&total, table_amount(table, row, column));
    return total;
}

// Profiles that have only counts are compared by those.
static bool counts_time(const struct table *table)
{
    int column = table_find_column(table, "change_ns");
    return !table_row_count(table) ||
           (column >= 0 && table_row(table, 0)[column].type == CELL_DURATION);
}

static struct finding describe_total(const struct table *table)
{
    int64_t before = column_total(table, "before_ns"), after = column_total(table, "after_ns");
    struct figure (*format)(int64_t) = counts_time(table) ? units_duration : units_count;
    string_id sentence =
        before == after
            ? trace_intern_format(table->trace, "The total of the %s view stayed at %s.",
                                  table->name, format(before).text)
            : trace_intern_format(table->trace, "The total of the %s view %s from %s to %s.",
                                  table->name, after > before ? "grew" : "shrank",
                                  format(before).text, format(after).text);
    return (struct finding){"change", sentence, after - before,
                            before ? (double)(after - before) / (double)before : NAN,
                            .view = table->name};
}

static void put_verdict(struct page *page, const struct diff_page *diff)
{
    SCOPED(findings) findings = {0};
    struct finding_section section = {trace_intern(page->trace, "What changed")};
    for (size_t i = 0; i < diff->table_count; i++)
        VECTOR_PUSH(&section.findings, describe_total(&diff->tables[i]));
    VECTOR_PUSH(&findings.sections, section);
    verdict_put(page, &findings);

    const char *unit = counts_time(diff->tables) ? "ns" : "samples";
    put_json(&page->report, "bars", "[]");
    put_open(&page->report, "rankings", '[');
    table_put_ranking(&page->report, diff->tables,
                      (struct ranking){"Grew most", "change_ns", unit, 1});
    table_put_ranking(&page->report, diff->tables,
                      (struct ranking){"Shrank most", "change_ns", unit, -1});
    put_close(&page->report, ']');
}

// The text in a row's cell; 0 if it has none, or if `column` is negative.
static string_id text_at(const struct cell *row, int column)
{
    return column >= 0 && row[column].type == CELL_TEXT ? row[column].text : 0;
}

// The parts of a frame are its time before and its time after.
static void put_flame(struct page *page, const struct table *table)
{
    int stack = table_find_column(table, "stack"), name = table_find_column(table, "name");
    int before = table_find_column(table, "before_ns"),
        after = table_find_column(table, "after_ns");
    int cause = table_find_column(table, "cause");
    SCOPED(flame) flame = {0};
    flame_init(&flame, table->name, table->name, PAINT_SHRANK);
    for (size_t i = 0; i < table_row_count(table) && stack >= 0; i++) {
        const struct cell *row = table_row(table, i);
        struct flame_leaf leaf = {text_at(row, cause),
                                  row[stack].type == CELL_STACK ? row[stack].stack : 0,
                                  text_at(row, name)};
        flame_add(&flame, leaf, PAINT_SHRANK, table_amount(table, i, before));
        flame_add(&flame, leaf, PAINT_GREW, table_amount(table, i, after));
    }
    flame_put(&page->detail, &page->dictionary, &flame);
}

struct error *diff_page_write(const struct diff_page *diff, struct outfile *out)
{
    const char *before = text_base_name(diff->before_name),
               *after = text_base_name(diff->after_name);
    bool needs_folders = !*before || !*after || !strcmp(before, after);
    AUTO_FREE char *title =
        memory_format("%s \u2192 %s", needs_folders ? diff->before_name : before,
                      needs_folders ? diff->after_name : after);
    SCOPED(page) page = {0};
    page_init(&page, diff->tables->trace, title, counts_time(diff->tables) ? "ns" : "samples");
    put_json(&page.report, "is_diff", "true");
    put_verdict(&page, diff);
    put_open(&page.detail, "tables", '[');
    for (size_t i = 0; i < diff->table_count; i++)
        table_put(&page.detail, &page.dictionary, &diff->tables[i], "Largest change first");
    put_close(&page.detail, ']');
    put_open(&page.detail, "flames", '[');
    for (size_t i = 0; i < diff->table_count; i++)
        put_flame(&page, &diff->tables[i]);
    put_close(&page.detail, ']');
    return page_write(&page, out->stream);
}

// Tables as text. tests/command/test_views.py has those that any trace can give.
#include "render/render.h"
#include "sketch.h"

static void a_probes_name_stays_whole_while_its_arguments_are_cut(void **state)
{
    static const struct column columns[] = {{"probe"}, {"args"}, {0}};
    static const char probe[] = "storage_engine:write_ahead_log__flush__start";
    SCOPED(trace) trace = sketch_new();
    SCOPED(table) table = {&trace, .name = "events", .columns = columns, .column_count = 2};
    TABLE_ADD(&table, cell_word(&table, probe),
              cell_text(trace_intern_format(&trace, "%0200d", 0)));
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    render_table(stream, &table, &(struct render_options){.format = RENDER_TEXT, .width = 80});
    fclose(stream);
    assert_non_null(strstr(text, probe));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_probes_name_stays_whole_while_its_arguments_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

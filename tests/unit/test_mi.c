#include "check.h"

#include "base/file.h"
#include "base/memory.h"
#include "codec/mi.h"

#include <string.h>

static const char device_stop[] =
    "*stopped,CudaFocus={kernel=\"3\",blockIdx=\"(2,0,0)\"},reason=\"breakpoint-hit\","
    "frame={addr=\"0x00007fff10\",args=[{name=\"n\",value=\"5\"},{name=\"p\"}],line=\"12\"}";

static void parse(struct mi_record *record, const char *line)
{
    mi_record_parse(record, line, strlen(line));
}

static void members_are_found_by_name_at_any_depth(void **state)
{
    SCOPED(mi_record) record = {0};
    parse(&record, device_stop);
    const struct mi_value *frame = mi_find(&record.results, "frame");
    assert_int_equal(record.type, '*');
    assert_string_equal(record.name, "stopped");
    assert_string_equal(mi_text(&record.results, "reason"), "breakpoint-hit");
    assert_int_equal(mi_number(frame, "addr"), 0x7fff10);
    assert_string_equal(mi_text(mi_find(frame, "args")->first->next, "name"), "p");
    assert_string_equal(mi_text(mi_find(frame, "absent"), "name"), "");
}

static void escapes_are_undone(void **state)
{
    SCOPED(mi_record) record = {0};
    parse(&record, "&\"a\\\"b\\\\c\\n\\303\\251\\0331\"");
    assert_int_equal(record.type, '&');
    assert_string_equal(record.name, "a\"b\\c\n\303\251\0331");
}

static void what_cuda_gdb_says_ungrammatically_is_read(void **state)
{
    SCOPED(mi_record) record = {0};
    parse(
        &record,
        "22^done,\"needs focus\",body=[Row={kernel=\"1\"},Row={kernel=\"2\"}],none=[],last=\"x\"");
    assert_int_equal(record.token, 22);
    assert_string_equal(mi_text(&record.results, ""), "needs focus");
    assert_int_equal(mi_number(mi_find(&record.results, "body")->first->next, "kernel"), 2);
    assert_string_equal(mi_text(&record.results, "last"), "x");
}

static void other_lines_are_kept_whole(void **state)
{
    SCOPED(mi_record) record = {0};
    parse(&record, "12 warnings");
    assert_int_equal(record.type, 0);
    assert_string_equal(record.name, "12 warnings");
}

static void a_line_cut_anywhere_keeps_what_came_before(void **state)
{
    size_t reason_end = (size_t)(strstr(device_stop, ",frame") - device_stop);
    for (size_t cut = 0; cut < sizeof device_stop; cut++) {
        SCOPED(mi_record) record = {0};
        AUTO_FREE char *exact = memcpy(memory_new(cut, 1), device_stop, cut);
        mi_record_parse(&record, exact, cut);
        if (cut >= reason_end)
            assert_string_equal(mi_text(&record.results, "reason"), "breakpoint-hit");
    }
}

static void endless_nesting_is_bounded(void **state)
{
    SCOPED(buffer) line = {0};
    SCOPED(mi_record) record = {0};
    buffer_append_text(&line, "^done,a=\"1\",b=");
    for (int i = 0; i < 1000000; i++)
        buffer_append_byte(&line, '[');
    parse(&record, buffer_text(&line));
    assert_int_equal(mi_number(&record.results, "a"), 1);
}

static void every_table_from_a_real_cuda_gdb_has_its_columns(void **state)
{
    const char *corpus = getenv("LANEWISE_CORPUS");
    if (!corpus) {
        print_message("needs a corpus: set LANEWISE_CORPUS\n");
        skip();
    }
    SCOPED(buffer) replies = {0};
    AUTO_FREE char *path = memory_format("%s/cuda-gdb/no-device.replies.txt", corpus);
    assert_succeeds(file_read(path, &replies));
    int table_count = 0;
    for (char *rest = buffer_text(&replies), *line; (line = strsep(&rest, "\n"));) {
        SCOPED(mi_record) record = {0};
        parse(&record, line);
        const struct mi_value *header = mi_find(record.results.first, "hdr");
        uint64_t column_count = 0;
        for (const struct mi_value *column = header ? header->first : NULL; column;
             column = column->next)
            column_count += *mi_text(column, "col_name") != '\0';
        assert_int_equal(column_count, mi_number(record.results.first, "nr_cols"));
        table_count += mi_find(record.results.first, "body") != NULL;
    }
    assert_true(table_count > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_found_by_name_at_any_depth),
        cmocka_unit_test(escapes_are_undone),
        cmocka_unit_test(what_cuda_gdb_says_ungrammatically_is_read),
        cmocka_unit_test(other_lines_are_kept_whole),
        cmocka_unit_test(a_line_cut_anywhere_keeps_what_came_before),
        cmocka_unit_test(endless_nesting_is_bounded),
        cmocka_unit_test(every_table_from_a_real_cuda_gdb_has_its_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

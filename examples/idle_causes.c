// idle_causes FILE [OUT.pftrace]: what the devices waited for, and a timeline, through liblanewise.
//
//     cc idle_causes.c $(pkg-config --cflags --libs lanewise) -o idle_causes
#include <lanewise/lanewise.h>

#include <inttypes.h>
#include <stdio.h>

static struct lanewise_cell get(struct lanewise_table *table, size_t row, const char *column)
{
    return lanewise_get(table, row, lanewise_find_column(table, column));
}

static void print_row(struct lanewise_table *table, size_t row)
{
    printf("%12" PRId64 " ns  %-10s", get(table, row, "time_ns").integer,
           get(table, row, "cause").text);
    struct lanewise_cell stack = get(table, row, "stack");
    for (size_t i = 0; i < stack.frame_count; i++)
        printf("%s%s", i ? " > " : " ", stack.frames[i].function);
    putchar('\n');
}

static struct lanewise_error *print_idle_causes(struct lanewise_trace *trace)
{
    struct lanewise_table *table;
    struct lanewise_error *error = lanewise_query(trace, "idle", NULL, &table);
    if (error)
        return error;
    for (size_t row = 0; row < lanewise_row_count(table); row++)
        print_row(table, row);
    for (size_t i = 0; lanewise_warning(table, i); i++)
        fprintf(stderr, "warning: %s\n", lanewise_warning(table, i));
    lanewise_table_free(table);
    return NULL;
}

int main(int count, char **words)
{
    if (count < 2 || count > 3) {
        fputs("usage: idle_causes FILE [OUT.pftrace]\n", stderr);
        return 2;
    }
    const char *path = words[1];
    struct lanewise_trace *trace;
    struct lanewise_error *error = lanewise_open(&path, 1, NULL, &trace);
    if (!error)
        error = print_idle_causes(trace);
    if (!error && count == 3)
        error = lanewise_export(trace, "perfetto", words[2]);
    lanewise_close(trace);
    if (!error)
        return 0;
    fprintf(stderr, "idle_causes: %s\n", lanewise_error_message(error));
    lanewise_error_free(error);
    return 1;
}

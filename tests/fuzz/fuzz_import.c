// Any bytes through whichever importer claims them, and then through every view and exporter.
#include "analysis/view.h"
#include "export/exporter.h"
#include "import/import.h"
#include "render/render.h"

static void run_views(const struct trace *trace, FILE *sink)
{
    for (const struct view *const *view = views; *view; view++) {
        if (!(*view)->build)
            continue;
        SCOPED(table) table = {0};
        struct error *error = view_run(*view, trace, &(struct view_options){0}, &table);
        for (enum render_format format = RENDER_TEXT; !error && format <= RENDER_CSV; format++)
            render_table(sink, &table, &(struct render_options){format, .width = 80});
        error_free(error);
    }
}

// One exporter for each input, since some cost far more than the import does.
static void run_exporter(const struct trace *trace, size_t choice)
{
    size_t count = 1;
    while (exporters[count])
        count++;
    const struct exporter *exporter = exporters[choice % count];
    if (exporter->write)
        error_free(export_file(trace, exporter, "/dev/null"));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct import_options options = {.keep_details = size % 2};
    SCOPED(trace) trace = {0};
    struct input *input = NULL;
    struct error *error = input_open_memory(bytes, size, &input);
    if (!error)
        error = import_input(input, &options, &trace);
    input_close(input);
    FILE *sink = error ? NULL : fopen("/dev/null", "we");
    if (sink) {
        run_views(&trace, sink);
        if (options.keep_details)
            run_exporter(&trace, size / 2);
        fclose(sink);
    }
    error_free(error);
    return 0;
}

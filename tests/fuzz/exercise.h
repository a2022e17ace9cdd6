// exercise.h: imports a file, and puts the trace through every view and an exporter.
#pragma once
#include "analysis/view.h"
#include "export/exporter.h"
#include "import/import.h"
#include "render/render.h"

static inline void run_views(const struct trace *trace, FILE *sink)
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
static inline void run_exporter(const struct trace *trace, size_t choice)
{
    size_t count = 1;
    while (exporters[count])
        count++;
    const struct exporter *exporter = exporters[choice % count];
    if (exporter->write)
        error_free(export_file(trace, exporter, "/dev/null"));
}

// `choice` decides whether details are kept, and which exporter runs.
static inline void exercise_file(const uint8_t *bytes, size_t size, size_t choice)
{
    struct import_options options = {.keep_details = choice % 2};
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
            run_exporter(&trace, choice / 2);
        fclose(sink);
    }
    error_free(error);
}

#include "export/exporter.h"

#include "base/buffer.h"

extern const struct exporter chrome_exporter, perfetto_exporter, pprof_exporter, folded_exporter,
    speedscope_exporter, sqlite_exporter, html_exporter;

const struct exporter *const exporters[] = {
    &chrome_exporter,     &perfetto_exporter, &pprof_exporter, &folded_exporter,
    &speedscope_exporter, &sqlite_exporter,   &html_exporter,  NULL,
};

struct error *exporter_find(const char *name, const struct exporter **format)
{
    SCOPED(buffer) names = {0};
    for (const struct exporter *const *known = exporters; *known; known++) {
        *format = *known;
        if (!strcmp((*known)->name, name))
            return NULL;
        buffer_format(&names, "%s%s", names.size ? ", " : "", (*known)->name);
    }
    return error_usage("there is no format '%s'; the formats are %s", name, buffer_text(&names));
}

struct error *export_file(const struct trace *trace, const struct exporter *format,
                          const char *path)
{
    SCOPED(outfile) out = {0};
    TRY(outfile_init(&out, path));
    TRY(error_wrap(format->write(trace, &out), "writing %s as %s", path, format->name));
    return outfile_commit(&out);
}

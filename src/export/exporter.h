// exporter.h: a trace into one file format. A new format is one file, and one row in exporters.c.
#pragma once
#include "base/outfile.h"
#include "model/trace.h"

struct exporter {
    const char *name, *description;
    bool needs_details; // The trace should be imported with `keep_details`.
    // Need not check its writes: committing the file does.
    struct error *(*write)(const struct trace *trace, struct outfile *out);
};

// Ends with NULL.
extern const struct exporter *const exporters[];

// An unknown name is a usage error that lists the formats.
MUST_CHECK struct error *exporter_find(const char *name, const struct exporter **format);

// The file appears whole or not at all.
MUST_CHECK struct error *export_file(const struct trace *trace, const struct exporter *format,
                                     const char *path);

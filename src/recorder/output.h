// output.h: where a recording goes, and the records that open and close it.
#pragma once
#include "recording/writer.h"

#define DEFAULT_RECORDING_PATH "lanewise.lw"

// Expands %r (rank), %h (host), %p (our pid) and %%. With no pattern it gives the default, and
// keeps an existing one as ".old". The caller frees `*path`.
MUST_CHECK struct error *output_choose_path(const char *pattern, char **path);

// Writes the time, the rank and the host.
void output_write_start(struct writer *writer, int64_t time_ns);

// Flushes, saying that the recording reaches this far.
void output_write_progress(struct writer *writer, int64_t time_ns, bool is_final);

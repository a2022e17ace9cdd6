// output.h: where a recording goes, and the records that open and close it.
#pragma once
#include "recording/writer.h"

#define DEFAULT_RECORDING_PATH "lanewise.lw"

// A recording that is written under a temporary name until it is known to have begun, so that a
// call that fails at once costs no earlier file.
struct output {
    struct writer writer;
    char *path;
    bool is_default, is_temporary;
};

// Expands %r (rank), %h (host), %p (our pid) and %%. With no pattern it takes the default, and an
// existing one is kept as ".old".
MUST_CHECK struct error *output_init(struct output *output, const char *pattern);
MUST_CHECK struct error *output_publish(struct output *output);

// Removes the file unless it was published.
void output_deinit(struct output *output);

// Writes the time, the rank and the host.
void output_write_start(struct writer *writer, int64_t time_ns);

// Flushes, saying that the recording reaches this far.
void output_write_progress(struct writer *writer, int64_t time_ns, bool is_final);

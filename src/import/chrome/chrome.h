// chrome.h: the Trace Event Format, as Chrome, Kineto, TensorFlow and many others write it.
#pragma once
#include "codec/json_vector.h"
#include "import/importer.h"

enum { CHROME_MAX_VALUE_BYTES = 128 << 20 }; // Of one event, or one value of the top level.

// How the work is done, which changes the speed and not the trace.
struct chrome_tuning {
    size_t threads, piece_bytes;
    const struct json_searcher *searcher;
};

extern const struct importer chrome_importer;

// The importer's `read`, tuned by the caller.
MUST_CHECK struct error *chrome_read(struct input *input, const struct import_options *options,
                                     const struct chrome_tuning *tuning, struct trace *trace);

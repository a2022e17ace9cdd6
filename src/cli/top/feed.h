// feed.h: follows a recording as it is written to memory, and reads its last seconds as a trace.
//
// The recorder never waits for the feed, and memory is given back as soon as it has been read.
#pragma once
#include "model/trace.h"
#include "recording/window/window.h"

struct feed {
    char *path; // For the recorder to write to.
    int descriptor;
    off_t offset; // Of the first chunk that has not been taken.
    struct recording_window window;
};

MUST_CHECK struct error *feed_init(struct feed *feed, int64_t window_ns);
void feed_deinit(struct feed *feed);

// Takes every whole chunk that has been written.
MUST_CHECK struct error *feed_advance(struct feed *feed);

// `trace` must be zeroed.
MUST_CHECK struct error *feed_read(struct feed *feed, struct trace *trace);

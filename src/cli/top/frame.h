// frame.h: the text of one frame of `top`.
#pragma once
#include "cli/top/feed.h"
#include "cli/top/held_output.h"
#include "render/render.h"

struct frame_request {
    const char *subject;            // What is being watched.
    struct render_options options;  // Its `row_limit` is the frame's height, and `hint` its keys.
    const struct held_output *held; // Whose last lines to show; or NULL.
};

// The caller frees `*text`.
MUST_CHECK struct error *frame_compose(struct feed *feed, const struct frame_request *request,
                                       char **text);

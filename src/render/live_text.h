// live_text.h: the threads, devices and hot stacks of `top`, laid out for a screen.
#pragma once
#include "analysis/summary/live_summary.h"
#include "render/render.h"

// Prints at most `options->row_limit` lines, none wider than `options->width`.
void render_live_text(FILE *stream, const struct live_summary *live,
                      const struct render_options *options);

// Prints any text as one line that fits.
void render_live_line(FILE *stream, const char *text, bool is_bold,
                      const struct render_options *options);

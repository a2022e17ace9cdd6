// pipeline.h: a stream of pieces, each filled, worked on and committed, spread over the cores.
//
// Pieces are filled one at a time and committed one at a time, both in order, so the result is that
// of a plain loop. Only `work` runs on several at once. Any thread takes any stage, and a piece
// usually stays on one core, in its cache.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// A piece lives in a numbered slot, from its `fill` to the end of its `commit`.
struct pipeline_stages {
    bool (*fill)(void *context, size_t slot); // Returns false for the last piece.
    void (*work)(void *context, size_t slot);
    bool (*commit)(void *context, size_t slot); // Returns false to abandon the rest.
};

enum { PIPELINE_MAX_THREADS = 8, PIPELINE_MAX_SLOTS = 2 * PIPELINE_MAX_THREADS };

// The caller's thread is one of `threads`, and the only one if there is a single piece.
void pipeline_run(const struct pipeline_stages *stages, void *context, size_t threads);

// dictionary.h: renumbers the names, frames and stacks that a page uses, so that it holds each of
// them once and holds no others.
#pragma once
#include "base/buffer.h"
#include "model/trace.h"

enum { SHORT_NAME_WIDTH = 64 };

struct dictionary {
    const struct trace *trace;
    struct map names, frames, stacks; // Sets of the trace's ids.
};

void dictionary_init(struct dictionary *dictionary, const struct trace *trace);
void dictionary_deinit(struct dictionary *dictionary);

// Each returns the page's number. The empty name and the empty stack stay 0.
uint32_t dictionary_name(struct dictionary *dictionary, string_id name);
uint32_t dictionary_frame(struct dictionary *dictionary, frame_id frame);
uint32_t dictionary_stack(struct dictionary *dictionary, stack_id stack);

// Appends the member `dictionary`, once nothing more will be added.
void dictionary_put(struct buffer *out, struct dictionary *dictionary);

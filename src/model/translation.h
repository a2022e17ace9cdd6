// translation.h: turns the ids of one trace into those of another, copying only what is asked for.
#pragma once
#include "model/schema.h"

// Start as `SCOPED(translation) ids = {from, into};`.
struct translation {
    const struct trace *from;
    struct trace *into;
    VECTOR(string_id) strings; // By id in `from`; 0 until it is known.
    VECTOR(stack_id) stacks;
    // Optional: edits each frame after its strings are translated. Frames that it makes equal
    // merge.
    void (*adjust_frame)(void *context, struct frame *frame);
    void *context;
};

void translation_deinit(struct translation *ids);
string_id translate_string(struct translation *ids, string_id id);
frame_id translate_frame(struct translation *ids, frame_id id);
stack_id translate_stack(struct translation *ids, stack_id id);
struct argument translate_argument(struct translation *ids, struct argument argument);
arguments_id translate_arguments(struct translation *ids, arguments_id id);

// Translates every string, frame, stack, shape and list of arguments in `count` rows, in place.
void translate_rows(struct translation *ids, const struct table_schema *table, void *rows,
                    size_t count);

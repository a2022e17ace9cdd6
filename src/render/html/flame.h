// flame.h: weighted stacks, merged by function into the two trees of a flame graph.
#pragma once
#include "render/html/dictionary.h"
#include "render/html/paint.h"

enum { FLAME_MOST_PARTS = 4 };

// An amount is split into parts, whose paints follow one another from `first_paint`.
struct flame {
    const char *view, *title;
    enum paint first_paint;
    struct map leaves;
};

struct flame_leaf {
    string_id root; // A frame to put outside the stack, such as a thread's name; or 0.
    stack_id stack;
    string_id tip; // A frame to put inside it, such as a kernel's name; or 0.
};

void flame_init(struct flame *flame, const char *view, const char *title, enum paint first_paint);
void flame_deinit(struct flame *flame);
void flame_add(struct flame *flame, struct flame_leaf leaf, enum paint paint, int64_t amount);

// Appends an item of `flames`, unless nothing was added. Frames that are too narrow to be found by
// zooming are put together as one.
void flame_put(struct buffer *out, struct dictionary *dictionary, const struct flame *flame);

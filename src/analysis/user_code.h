// user_code.h: whose code a frame is, and which frame of a stack the user would call their own.
#pragma once
#include "base/buffer.h"
#include "model/trace.h"

// From least to most worth naming.
enum code_owner {
    CODE_PLUMBING, // Start-up code, the Python interpreter, lanewise's agents: never shown.
    CODE_SYSTEM,   // The kernel, libc, a language's or a device's runtime, a driver.
    CODE_LIBRARY,  // An installed native library, or a framework's operator.
    CODE_PACKAGE,  // Python's standard library or an installed package.
    CODE_LABEL,    // An annotation: often a framework's, but written to be read.
    CODE_USER,
};

// Remembers its answers. Start as `SCOPED(user_code) code = {trace};`.
struct user_code {
    const struct trace *trace;
    VECTOR(uint8_t) owners; // By frame: one more than its owner, or 0 if not yet known.
    VECTOR(stack_id) sites; // By stack: one more than its site, or 0 if not yet known.
};

void user_code_deinit(struct user_code *code);
enum code_owner user_code_owner(struct user_code *code, frame_id frame);

// The stack up to the frame that is most worth naming: the nearest function of the user's own that
// is not inlined; failing that, the nearest annotation; failing that, the way into a library. It is
// empty only for an empty stack.
stack_id user_code_site(struct user_code *code, stack_id stack);

// The innermost frame of a stack that is not empty.
static inline struct frame stack_top(const struct trace *trace, stack_id stack)
{
    return stacks_frame(trace->stacks, stacks_node(trace->stacks, stack).frame);
}

// Appends "train.c:41", or nothing if the frame has no file.
void frame_append_place(struct buffer *out, const struct trace *trace, struct frame frame);

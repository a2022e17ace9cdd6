// held_output.h: keeps a launched program off the terminal while `top` draws on it.
//
// What the program would print there goes to a private file, which can neither fill up nor close as
// a pipe can, and is passed on when the screen is given back. What it would read there is empty.
// Descriptors that are not the terminal stay as they are.
#pragma once
#include "base/buffer.h"
#include "base/scratch_file.h"

#include <sys/types.h>

struct held_output {
    struct scratch_file file;
    int originals[3]; // Copies of the standard descriptors that were replaced; else 0.
    off_t passed_bytes;
};

// Replaces our own descriptors, for the program to inherit.
MUST_CHECK struct error *held_output_init(struct held_output *held);

// Passes on the rest, and puts the descriptors back.
void held_output_deinit(struct held_output *held);

// Appends the last lines as plain text. A line that was drawn over has only its last form.
void held_output_tail(const struct held_output *held, size_t line_count, struct buffer *out);

// Writes to the terminal what has not been written there yet.
void held_output_pass_on(struct held_output *held);

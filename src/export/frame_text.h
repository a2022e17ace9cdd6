// frame_text.h: frames, stacks and thread states as the text that exports carry.
#pragma once
#include "base/buffer.h"
#include "model/trace.h"

// A stack is written with each event that has it, so its depth must not multiply the file's size.
enum { FRAME_TEXT_DEPTH_LIMIT = 512 };

// The function's name, or "[unknown]".
string_id frame_text_name(const struct trace *trace, struct frame frame);

// The same text as valid UTF-8 with no zero byte, which readers of protobuf and SQLite insist on.
string_id frame_text_valid(const struct trace *trace, string_id text);

// "running", or "blocked in futex". The state must be known.
string_id frame_text_state(const struct trace *trace, enum thread_state state, string_id syscall);

// Appends up to `depth` frames, innermost first, as PyTorch writes them: "train.c(41): prepare".
// A stack that passes the limit ends in "...".
void frame_text_append_stack(struct buffer *out, const struct trace *trace, stack_id stack,
                             uint32_t depth, char separator);

// json_text.h: the pieces of strict JSON that take care to write.
#pragma once
#include "base/buffer.h"

// A quoted string. Invalid UTF-8 becomes U+FFFD; no character is left that could act in a terminal.
void json_append_string(struct buffer *out, const char *text, size_t length);
void json_append_text(struct buffer *out, const char *text);

// A number, or a quoted one beyond 2^53, where a reader's double would round it.
void json_append_integer(struct buffer *out, int64_t value);

// The shortest digits that read back exactly; `null` unless it is finite.
void json_append_real(struct buffer *out, double value);

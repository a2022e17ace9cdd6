// text.h: questions about C strings, and making untrusted ones safe to print.
#pragma once
#include "base/buffer.h"

#include <stdbool.h>
#include <stdio.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// What follows the last slash.
const char *text_base_name(const char *path);

// Whether `text` contains any of a comma-separated list of substrings.
bool text_contains_any(const char *text, const char *list);

// Edits needed to turn one string into the other, for suggesting near names.
size_t text_distance(const char *left, const char *right);

// Returns the length of the UTF-8 character at `text`, or 0 if the bytes there are invalid.
size_t text_decode(const char *text, size_t length, uint32_t *code_point);
void text_encode(struct buffer *out, uint32_t code_point);

// Appends text that cannot act in a terminal: controls are spelled out, and invalid bytes replaced.
void text_append_printable(struct buffer *out, const char *text, size_t length);
void text_print(FILE *stream, const char *text);

// input.h: a file or standard input as a stream of plain bytes.
//
// gzip and zstd are undone, UTF-16 becomes UTF-8 and a byte-order mark is dropped, all by content.
// Only a window of the stream is in memory.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct input;

// "-" is standard input. Errors here and below leave naming the file to the caller.
MUST_CHECK struct error *input_open(const char *path, struct input **out);

// The same over bytes that outlive the input, for tests and fuzzers.
MUST_CHECK struct error *input_open_memory(const void *bytes, size_t size, struct input **out);
void input_close(struct input *input);

// Marks an input that is closed when it leaves scope, unless it is NULL.
#define AUTO_INPUT __attribute__((cleanup(input_release)))
void input_release(struct input **input);

// The next bytes without using them up: at least `wanted`, unless the stream ends first. They are
// valid until the next call on this input.
const uint8_t *input_peek(struct input *input, size_t wanted, size_t *size);

// Uses up bytes that the last peek showed.
void input_skip(struct input *input, size_t size);

// Copies up to `size` bytes; fewer only at the end.
size_t input_read(struct input *input, void *bytes, size_t size);

// Appends the rest of the stream. Fails if that is more than `limit` bytes.
MUST_CHECK struct error *input_read_all(struct input *input, struct buffer *out, size_t limit);

// The count of plain bytes used up so far.
uint64_t input_offset(const struct input *input);

// The share of the underlying file read so far, or a negative number if its size is unknown.
double input_progress(const struct input *input);

// The path, if the plain bytes are exactly a regular file's; else NULL.
const char *input_plain_path(const struct input *input);

// Why the stream ended early (cut or corrupt compression, a read error), or NULL.
const char *input_damage(const struct input *input);

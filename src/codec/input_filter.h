// input_filter.h: an encoding that input.c undoes. A filter reads one input and feeds another.
#pragma once
#include "codec/input.h"

enum { FILTER_HEAD_BYTES = 256 };

struct input_filter {
    // Judges by the first FILTER_HEAD_BYTES, or by all of a shorter stream.
    bool (*recognizes)(const uint8_t *head, size_t size);
    void *(*open)(struct input *encoded);
    // Decodes up to `size` bytes, and returns 0 only at the end. Sets `damage` if the end is early.
    // `size` is always many kilobytes.
    size_t (*read)(void *state, struct input *encoded, uint8_t *out, size_t size,
                   const char **damage);
    void (*close)(void *state);
};

extern const struct input_filter gzip_filter, zstd_filter, utf16_filter;

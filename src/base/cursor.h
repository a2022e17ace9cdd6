// cursor.h: bounds-checked reading of little-endian bytes.
//
// A read past the end gives zero and sets `failed`, which stays set: read a whole structure, then
// check once.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

// Returns the next `size` bytes, or NULL.
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->left = 0;
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return bytes;
}

// Returns a cursor over the next `size` bytes.
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? cursor_over(bytes, size) : (struct cursor){.failed = cursor->failed};
}

// Reads an unsigned number of 1 to 8 bytes.
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_number(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

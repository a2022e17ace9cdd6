// input_utf16.c: UTF-16 of either byte order, as PowerShell's `>` and Notepad save text.
#include "base/memory.h"
#include "base/text.h"
#include "codec/input_filter.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { BYTE_ORDER_MARK = 0xfeff, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

struct utf16_state {
    bool is_big_endian;
    struct buffer decoded;
    size_t given; // How much of `decoded` has been read.
};

static uint32_t unit_at(const uint8_t *bytes, bool is_big_endian)
{
    return (uint32_t)bytes[!is_big_endian] | (uint32_t)bytes[is_big_endian] << 8;
}

// Without a mark, the sign is text that is mostly ASCII and has no control characters.
static bool has_order(const uint8_t *head, size_t size, bool is_big_endian)
{
    size_t units = size / 2, ascii = 0;
    if (units && unit_at(head, is_big_endian) == BYTE_ORDER_MARK)
        return true;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = unit_at(head + 2 * i, is_big_endian);
        if (unit < ' ' && !isspace((int)unit))
            return false;
        ascii += unit < 0x7f;
    }
    return units >= 2 && ascii * 2 > units;
}

static bool utf16_recognizes(const uint8_t *head, size_t size)
{
    return has_order(head, size, false) || has_order(head, size, true);
}

static void *utf16_open(struct input *encoded)
{
    size_t size;
    const uint8_t *head = input_peek(encoded, FILTER_HEAD_BYTES, &size);
    struct utf16_state *state = memory_new(1, sizeof *state);
    state->is_big_endian = unit_at(head, false) != BYTE_ORDER_MARK &&
                           has_order(head, MIN(size, FILTER_HEAD_BYTES), true);
    return state;
}

// Returns the bytes used. Unless `is_last`, it leaves a unit that may be half of a pair.
static size_t decode(struct utf16_state *state, const uint8_t *bytes, size_t size, bool is_last)
{
    size_t at = 0;
    while (at + (is_last ? 2 : 4) <= size) {
        uint32_t unit = unit_at(bytes + at, state->is_big_endian);
        at += 2;
        uint32_t next = at + 2 <= size ? unit_at(bytes + at, state->is_big_endian) : 0;
        if ((unit & 0xfc00) == HIGH_SURROGATE && (next & 0xfc00) == LOW_SURROGATE) {
            unit = 0x10000 + ((unit - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
            at += 2;
        }
        text_encode(&state->decoded, unit);
    }
    return at;
}

static size_t utf16_read(void *opaque, struct input *encoded, uint8_t *out, size_t size,
                         const char **damage)
{
    struct utf16_state *state = opaque;
    if (state->given == state->decoded.size) {
        size_t available;
        const uint8_t *bytes = input_peek(encoded, 4, &available);
        state->given = state->decoded.size = 0;
        input_skip(encoded, decode(state, bytes, available, available < 4));
        if (available == 1)
            *damage = "the UTF-16 text is cut short";
    }
    size = MIN(size, state->decoded.size - state->given);
    if (size)
        memcpy(out, state->decoded.bytes + state->given, size);
    state->given += size;
    return size;
}

static void utf16_close(void *opaque)
{
    struct utf16_state *state = opaque;
    buffer_deinit(&state->decoded);
    free(state);
}

const struct input_filter utf16_filter = {utf16_recognizes, utf16_open, utf16_read, utf16_close};

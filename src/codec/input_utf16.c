// input_utf16.c: UTF-16 of either byte order, as PowerShell's `>` and Notepad save text.
#include "codec/input_filter.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>
#include <sys/param.h>

enum { BYTE_ORDER_MARK = 0xfeff, UNIT_BYTES = 2, PAIR_BYTES = 4 };

static uint32_t unit_at(const uint8_t *bytes, bool is_big_endian)
{
    return (uint32_t)bytes[is_big_endian] | (uint32_t)bytes[!is_big_endian] << 8;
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
    bool is_big_endian = unit_at(head, false) != BYTE_ORDER_MARK &&
                         has_order(head, MIN(size, FILTER_HEAD_BYTES), true);
    iconv_t decoder = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
    return (intptr_t)decoder == -1 ? NULL : decoder;
}

static size_t utf16_read(void *decoder, struct input *encoded, uint8_t *out, size_t size,
                         const char **damage)
{
    static const uint8_t replacement[] = {0xef, 0xbf, 0xbd}; // U+FFFD
    size_t available;
    char *from = (char *)input_peek(encoded, PAIR_BYTES, &available), *to = (char *)out;
    if (!decoder || available == 1)
        *damage = decoder ? "the UTF-16 text is cut short" : "iconv cannot decode UTF-16 here";
    if (!decoder || available < UNIT_BYTES)
        return 0;
    size_t left = available, room = size;
    iconv(decoder, &from, &left, &to, &room);
    if (room < size) {
        input_skip(encoded, available - left);
        return size - room;
    }
    input_skip(encoded, UNIT_BYTES); // Half of a surrogate pair, without the other.
    memcpy(out, replacement, sizeof replacement);
    return sizeof replacement;
}

static void utf16_close(void *decoder)
{
    if (decoder)
        iconv_close(decoder);
}

const struct input_filter utf16_filter = {utf16_recognizes, utf16_open, utf16_read, utf16_close};

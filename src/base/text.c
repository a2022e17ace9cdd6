#include "base/text.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

bool text_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_contains_any(const char *text, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length && memmem(text, strlen(text), list, length))
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

size_t text_distance(const char *left, const char *right)
{
    size_t length = strlen(right);
    AUTO_FREE size_t *row = memory_new(length + 1, sizeof *row);
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *left; left++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (*left != right[i - 1]);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

size_t text_decode(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code_point = length ? bytes[0] : 0;
    if (*code_point < 0x80)
        return length ? 1 : 0;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > length)
        return 0;
    uint32_t value = bytes[0] & (0x7fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

void text_encode(struct buffer *out, uint32_t code_point)
{
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point <= 0xdfff))
        code_point = 0xfffd;
    unsigned trailing = code_point < 0x80      ? 0
                        : code_point < 0x800   ? 1
                        : code_point < 0x10000 ? 2
                                               : 3;
    buffer_append_byte(out, (uint8_t)(leads[trailing] | code_point >> 6 * trailing));
    while (trailing--)
        buffer_append_byte(out, (uint8_t)(0x80 | (code_point >> 6 * trailing & 0x3f)));
}

// C1 controls, and the marks that reorder what follows them.
static bool is_wide_control(uint32_t code_point)
{
    return (code_point >= 0x80 && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

void text_append_printable(struct buffer *out, const char *text, size_t length)
{
    for (size_t at = 0, size; at < length; at += size ? size : 1) {
        uint32_t code_point;
        size = text_decode(text + at, length - at, &code_point);
        if (!size)
            buffer_append_text(out, REPLACEMENT_CHARACTER);
        else if (code_point == '\n' || code_point == '\t')
            buffer_append_text(out, code_point == '\n' ? "\\n" : "\\t");
        else if (code_point < 0x20 || code_point == 0x7f)
            buffer_format(out, "\\x%02x", code_point);
        else if (is_wide_control(code_point))
            buffer_format(out, "\\u%04x", code_point);
        else
            buffer_append(out, text + at, size);
    }
}

void text_print(FILE *stream, const char *text)
{
    SCOPED(buffer) printable = {0};
    text_append_printable(&printable, text, strlen(text));
    fputs(buffer_text(&printable), stream);
}

// json_value.h: a JSON value as a view of its text, converted only when someone asks.
#pragma once
#include "base/buffer.h"

#include <stdbool.h>
#include <string.h>

enum json_type {
    JSON_ABSENT,
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_DIGITS,         // A number that is nothing but digits.
    JSON_DECIMAL,        // Digits, a point and digits.
    JSON_NUMBER,         // Any other number.
    JSON_STRING,         // Its text is its content.
    JSON_ESCAPED_STRING, // Its text needs `json_decode`.
    JSON_ARRAY,
    JSON_OBJECT,
};

struct json_value {
    const char *text; // Without a string's quotes; with a container's brackets.
    uint32_t length;
    uint16_t type;      // enum json_type
    uint16_t is_mended; // A container that can only be read again by mending.
};

static inline bool json_is_string(struct json_value value)
{
    return value.type == JSON_STRING || value.type == JSON_ESCAPED_STRING;
}

static inline bool json_is_number(struct json_value value)
{
    return value.type >= JSON_DIGITS && value.type <= JSON_NUMBER;
}

static inline bool json_is_container(struct json_value value)
{
    return value.type == JSON_ARRAY || value.type == JSON_OBJECT;
}

static inline bool json_equals(struct json_value value, const char *text)
{
    return value.type == JSON_STRING && value.length == strlen(text) &&
           !memcmp(value.text, text, value.length);
}

// The length of the number at `text` by JSON's grammar, except that zeros may lead; else 0.
size_t json_number_length(const char *text, size_t length);

// The conversions below also take a number in quotes. They return false, and leave `out` alone,
// for anything else and for what does not fit. They may read 8 bytes beyond the text, as a scan
// may.

// `json_to_fixed` for what its inline case leaves.
bool json_any_to_fixed(struct json_value value, int decimals, int64_t *out);

// The value of 1 to 8 digits. Sums neighbours into pairs, fours and an eight, all within one word.
static inline int64_t json_eight_digits(const char *text, size_t length)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = word << (64 - 8 * length) & 0x0f0f0f0f0f0f0f0f;
    word = word * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff;
    word = word * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
    return (int64_t)(word * (UINT64_C(10000) << 32 | 1) >> 32);
}

// The value of 1 to 16 digits.
static inline int64_t json_sixteen_digits(const char *text, size_t length)
{
    if (length <= 8)
        return json_eight_digits(text, length);
    return json_eight_digits(text, length - 8) * 100000000 +
           json_eight_digits(text + length - 8, 8);
}

// The number times 10^`decimals`, to the nearest integer. It never passes through a double.
__attribute__((always_inline)) static inline bool json_to_fixed(struct json_value value,
                                                                int decimals, int64_t *out)
{
    int64_t scale = 1, number, fraction = 0;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    size_t length = value.length, tail = (size_t)decimals + 1;
    if (value.type == JSON_DECIMAL && decimals && length > tail &&
        value.text[length - tail] == '.') {
        length -= tail;
        fraction = json_sixteen_digits(value.text + length + 1, (size_t)decimals);
    } else if (value.type != JSON_DIGITS) {
        return json_any_to_fixed(value, decimals, out);
    }
    if (length > 16 ||
        __builtin_mul_overflow(json_sixteen_digits(value.text, length), scale, &number) ||
        __builtin_add_overflow(number, fraction, &number))
        return json_any_to_fixed(value, decimals, out);
    *out = number;
    return true;
}

// Only for a number that is written without a fraction or an exponent.
bool json_to_unsigned(struct json_value value, uint64_t *out);
bool json_to_real(struct json_value value, double *out);

// Appends a string's content, or any other value's text. A zero byte becomes U+FFFD.
void json_decode(struct json_value value, struct buffer *out);

// The length of the escape that begins with the backslash at `text`, or 0 if JSON has no such one.
size_t json_escape_length(const char *text, size_t length);

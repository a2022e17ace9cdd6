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
    JSON_DIGITS, // A number that is nothing but digits.
    JSON_NUMBER,
    JSON_STRING,         // Its text is its content.
    JSON_ESCAPED_STRING, // Its text needs `json_decode`.
    JSON_ARRAY,
    JSON_OBJECT,
};

struct json_value {
    const char *text; // Without a string's quotes; with a container's brackets.
    uint32_t length;
    uint8_t type;   // enum json_type
    bool is_mended; // A container that can only be read again by mending.
};

static inline bool json_is_string(struct json_value value)
{
    return value.type == JSON_STRING || value.type == JSON_ESCAPED_STRING;
}

static inline bool json_is_number(struct json_value value)
{
    return value.type == JSON_DIGITS || value.type == JSON_NUMBER;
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
// for anything else and for what does not fit.

// The number times 10^`decimals`, to the nearest integer. It never passes through a double.
bool json_to_fixed(struct json_value value, int decimals, int64_t *out);

// Only for a number that is written without a fraction or an exponent.
bool json_to_unsigned(struct json_value value, uint64_t *out);
bool json_to_real(struct json_value value, double *out);

// Appends a string's content, or any other value's text. A zero byte becomes U+FFFD.
void json_decode(struct json_value value, struct buffer *out);

// The length of the escape that begins with the backslash at `text`, or 0 if JSON has no such one.
size_t json_escape_length(const char *text, size_t length);

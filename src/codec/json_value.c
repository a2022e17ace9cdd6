#include "codec/json_value.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

enum {
    EXACT_REAL_DIGITS = 15, // So many always fit in a double.
    MAX_EXPONENT = 1 << 28,
    UNICODE_ESCAPE_LENGTH = 6,
};

// A number taken apart.
struct decimal {
    const char *whole, *fraction;
    size_t whole_length, fraction_length;
    int64_t exponent;
    bool is_negative;
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static const char *split_exponent(const char *at, const char *end, struct decimal *out)
{
    if (end - at < 2 || (*at != 'e' && *at != 'E'))
        return at;
    const char *digits = at + 1 + (at[1] == '-' || at[1] == '+'), *after = skip_digits(digits, end);
    for (const char *digit = digits; digit < after; digit++)
        out->exponent = MIN(out->exponent * 10 + (*digit - '0'), MAX_EXPONENT);
    out->exponent *= at[1] == '-' ? -1 : 1;
    return after > digits ? after : at;
}

// Returns the number's length, or 0.
static size_t split_number(const char *text, size_t length, struct decimal *out)
{
    const char *end = text + length;
    *out = (struct decimal){.is_negative = length && *text == '-'};
    out->whole = text + out->is_negative;
    const char *at = skip_digits(out->whole, end);
    out->whole_length = (size_t)(at - out->whole);
    out->fraction = at;
    if (!out->whole_length)
        return 0;
    if (at < end && *at == '.') {
        out->fraction = at + 1;
        out->fraction_length = (size_t)(skip_digits(out->fraction, end) - out->fraction);
        at += out->fraction_length ? out->fraction_length + 1 : 0;
    }
    return (size_t)(split_exponent(at, end, out) - text);
}

size_t json_number_length(const char *text, size_t length)
{
    struct decimal parts;
    return split_number(text, length, &parts);
}

static bool split_value(struct json_value value, struct decimal *out)
{
    return (json_is_number(value) || value.type == JSON_STRING) && value.length &&
           split_number(value.text, value.length, out) == value.length;
}

static int64_t few_digits(const char *text, size_t length)
{
    return length ? json_sixteen_digits(text, length) : 0;
}

static int digit_at(const struct decimal *parts, int64_t place)
{
    size_t index = (size_t)place;
    if (index < parts->whole_length)
        return parts->whole[index] - '0';
    index -= parts->whole_length;
    return place >= 0 && index < parts->fraction_length ? parts->fraction[index] - '0' : 0;
}

static bool scale_any(const struct decimal *parts, int decimals, int64_t *out)
{
    int64_t places = (int64_t)parts->whole_length + parts->exponent + decimals, number = 0;
    int64_t written = (int64_t)(parts->whole_length + parts->fraction_length);
    for (int64_t place = 0; place < places && (number || place < written); place++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digit_at(parts, place), &number))
            return false;
    if (__builtin_add_overflow(number, digit_at(parts, places) >= 5, &number))
        return false;
    *out = parts->is_negative ? -number : number;
    return true;
}

bool json_any_to_fixed(struct json_value value, int decimals, int64_t *out)
{
    struct decimal parts;
    return split_value(value, &parts) && scale_any(&parts, decimals, out);
}

bool json_to_unsigned(struct json_value value, uint64_t *out)
{
    uint64_t number = 0;
    if ((value.type != JSON_DIGITS && value.type != JSON_STRING) || !value.length)
        return false;
    for (const char *at = value.text; at < value.text + value.length; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return false;
    *out = number;
    return true;
}

bool json_to_real(struct json_value value, double *out)
{
    struct decimal parts = {value.text, .whole_length = value.length};
    if (value.type != JSON_DIGITS && !split_value(value, &parts))
        return false;
    if (!parts.exponent && parts.whole_length + parts.fraction_length <= EXACT_REAL_DIGITS) {
        // Both operands are exact, so the quotient is correctly rounded.
        int64_t scale = 1;
        for (size_t i = 0; i < parts.fraction_length; i++)
            scale *= 10;
        int64_t digits = few_digits(parts.whole, parts.whole_length) * scale +
                         few_digits(parts.fraction, parts.fraction_length);
        *out = (double)(parts.is_negative ? -digits : digits) / (double)scale;
        return true;
    }
    // Without the point, the locale of a program that embeds lanewise cannot change the result.
    AUTO_FREE char *text =
        memory_format("%s%.*s%.*se%lld", parts.is_negative ? "-" : "", (int)parts.whole_length,
                      parts.whole, (int)parts.fraction_length, parts.fraction,
                      (long long)(parts.exponent - (int64_t)parts.fraction_length));
    double number = strtod(text, NULL);
    if (isfinite(number))
        *out = number;
    return isfinite(number);
}

size_t json_escape_length(const char *text, size_t length)
{
    if (length >= 2 && text[1] && strchr("\"\\/bfnrt", text[1]))
        return 2;
    if (length < UNICODE_ESCAPE_LENGTH || text[1] != 'u')
        return 0;
    for (size_t i = 2; i < UNICODE_ESCAPE_LENGTH; i++)
        if (!isxdigit((uint8_t)text[i]))
            return 0;
    return UNICODE_ESCAPE_LENGTH;
}

static uint32_t escaped_unit(const char *escape)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    if (escape[1] == 'u')
        return (uint32_t)strtoul((char[]){escape[2], escape[3], escape[4], escape[5], 0}, NULL, 16);
    const char *letter = strchr(letters, escape[1]);
    return (uint8_t)(letter ? meanings[letter - letters] : escape[1]);
}

// Appends the character at `at`, which is an escape or a single byte. Returns its length.
static size_t decode_character(const char *at, size_t left, struct buffer *out)
{
    size_t length = *at == '\\' ? json_escape_length(at, left) : 0;
    if (!length && *at) {
        buffer_append_byte(out, (uint8_t)*at);
        return 1;
    }
    uint32_t unit = length ? escaped_unit(at) : 0;
    if ((unit & 0xfc00) == 0xd800 && left > length && at[length] == '\\' &&
        json_escape_length(at + length, left - length)) {
        uint32_t low = escaped_unit(at + length);
        if ((low & 0xfc00) == 0xdc00) {
            unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
            length += UNICODE_ESCAPE_LENGTH;
        }
    }
    text_encode(out, unit ? unit : 0xfffd);
    return MAX(length, 1);
}

void json_decode(struct json_value value, struct buffer *out)
{
    if (value.type != JSON_ESCAPED_STRING) {
        buffer_append(out, value.text, value.length);
        return;
    }
    for (size_t at = 0; at < value.length;)
        at += decode_character(value.text + at, value.length - at, out);
}

// json_vector.h: the byte searches under the JSON reader, many bytes at a time.
//
// Short runs use what every processor of the architecture has, inline. Long ones use the widest
// vectors that this processor has, chosen at run time. All of them may read JSON_PADDING bytes
// beyond the place that they find.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { JSON_PADDING = 128, JSON_BLOCK = 16 };

// A "stop" is a byte that a string cannot simply pass over: a quote, a backslash, a control
// character (so also the zero that ends the text) or part of a multi-byte character.
struct json_searcher {
    const char *name;
    bool (*is_supported)(void);
    const char *(*find_stop)(const char *at);
};

// The fastest first, and the portable one last. Ends with a zeroed row.
extern const struct json_searcher json_searchers[];

const struct json_searcher *json_best_searcher(void);

// Each of these describes JSON_BLOCK bytes, with bit N for byte N.
uint32_t json_portable_stops(const char *at);
uint32_t json_portable_digits(const char *at);
uint32_t json_portable_equals(const char *left, const char *right);

#ifdef __SSE2__

static inline __m128i json_load_block(const char *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

static inline uint32_t json_block_stops(const char *at)
{
    __m128i bytes = json_load_block(at);
    __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                 _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    // The comparison is signed, so bytes from 0x80 also count as less than a space.
    __m128i unusual = _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '));
    return (uint32_t)_mm_movemask_epi8(_mm_or_si128(marks, unusual));
}

static inline uint32_t json_block_digits(const char *at)
{
    // Moves '0' to the least signed byte, so that one comparison tests the range.
    __m128i moved = _mm_add_epi8(json_load_block(at), _mm_set1_epi8(0x80 - '0'));
    return (uint32_t)_mm_movemask_epi8(_mm_cmplt_epi8(moved, _mm_set1_epi8(INT8_MIN + 10)));
}

static inline uint32_t json_block_equals(const char *left, const char *right)
{
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(json_load_block(left), json_load_block(right)));
}

#else

#define json_block_stops json_portable_stops
#define json_block_digits json_portable_digits
#define json_block_equals json_portable_equals

#endif

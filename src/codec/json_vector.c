#include "codec/json_vector.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

static bool is_stop(char byte)
{
    return byte == '"' || byte == '\\' || (uint8_t)byte < ' ' || (uint8_t)byte >= 0x80;
}

uint32_t json_portable_stops(const char *at)
{
    uint32_t bits = 0;
    for (unsigned i = 0; i < JSON_BLOCK; i++)
        bits |= (uint32_t)is_stop(at[i]) << i;
    return bits;
}

uint32_t json_portable_digits(const char *at)
{
    uint32_t bits = 0;
    for (unsigned i = 0; i < JSON_BLOCK; i++)
        bits |= (uint32_t)(at[i] >= '0' && at[i] <= '9') << i;
    return bits;
}

uint32_t json_portable_equals(const char *left, const char *right)
{
    uint32_t bits = 0;
    for (unsigned i = 0; i < JSON_BLOCK; i++)
        bits |= (uint32_t)(left[i] == right[i]) << i;
    return bits;
}

static bool is_always_supported(void)
{
    return true;
}

static const char *find_stop_portably(const char *at)
{
    while (!is_stop(*at))
        at++;
    return at;
}

#ifdef __x86_64__

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512bw");
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}

__attribute__((target("avx512bw"))) static const char *find_stop_avx512(const char *at)
{
    for (;; at += sizeof(__m512i)) {
        __m512i bytes = _mm512_loadu_si512(at);
        uint64_t stops = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('"')) |
                         _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\')) |
                         _mm512_cmplt_epi8_mask(bytes, _mm512_set1_epi8(' '));
        if (stops)
            return at + __builtin_ctzll(stops);
    }
}

__attribute__((target("avx2"))) static const char *find_stop_avx2(const char *at)
{
    for (;; at += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)at);
        __m256i marks = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
        __m256i unusual = _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes);
        uint32_t stops = (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(marks, unusual));
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

static const char *find_stop_sse2(const char *at)
{
    for (;; at += JSON_BLOCK) {
        uint32_t stops = json_block_stops(at);
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

#endif

const struct json_searcher json_searchers[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, find_stop_avx512},
    {"avx2", has_avx2, find_stop_avx2},
    {"sse2", is_always_supported, find_stop_sse2},
#endif
    {"portable", is_always_supported, find_stop_portably},
    {0},
};

const struct json_searcher *json_best_searcher(void)
{
    const struct json_searcher *searcher = json_searchers;
    while (!searcher->is_supported())
        searcher++;
    return searcher;
}

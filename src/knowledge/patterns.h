// patterns.h: lists of shell patterns, as the tables of this folder write them.
//
// A pattern is fnmatch's, and must match the whole text; `*` also matches slashes. The first one
// that matches decides: for the text, or against it if the pattern begins with `!`. So
// ANY("!*.py", "*bin/*") matches "/usr/bin/pip" but not "bin/train.py".
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Ends with NULL.
typedef const char *const *patterns;

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { PAIR_PLACES = 32 };

// A text, made ready to meet many patterns. It points to `letters`.
struct pattern_text {
    const char *letters;
    uint32_t pairs[PAIR_PLACES]; // For each letter, a bit for each that follows it somewhere.
};

void pattern_text_init(struct pattern_text *text, const char *letters);

// NULL is a list that matches nothing.
bool patterns_match(patterns list, const struct pattern_text *text, bool ignores_case);

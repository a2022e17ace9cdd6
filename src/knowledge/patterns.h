// patterns.h: lists of shell patterns, as the tables of this folder write them.
//
// A pattern is fnmatch's, and must match the whole text; `*` also matches slashes. The first one
// that matches decides: for the text, or against it if the pattern begins with `!`. So
// ANY("!*.py", "*bin/*") matches "/usr/bin/pip" but not "bin/train.py".
#pragma once
#include <stdbool.h>
#include <stddef.h>

// Ends with NULL.
typedef const char *const *patterns;

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

// NULL is a list that matches nothing.
bool patterns_match(patterns list, const char *text, bool ignores_case);

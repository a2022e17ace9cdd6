// tokens.h: the words of SystemTap's language. Any bytes give tokens; the parser judges them.
#pragma once
#include "base/string_pool.h"

#include <stdint.h>

enum token_kind {
    TOKEN_END,
    TOKEN_NAME, // Also `$arg1` and `@cast`.
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_SIGN,     // An operator or a bracket.
    TOKEN_EMBEDDED, // All of `%{ ... %}`.
    TOKEN_BROKEN,   // Its text says what is wrong.
};

struct token {
    enum token_kind kind;
    const char *text; // Interned, so that equal names are equal pointers. A string's is its value.
    int64_t number;
    const char *file;
    uint32_t line, column; // From 1, in the file as it is.
};

typedef VECTOR(struct token) token_list;

struct tapset_source {
    const char *file, *text;
    size_t size;
    const char *const *definitions; // Each "NAME=VALUE" fills `@NAME@`; the last of a name wins.
    size_t definition_count;
};

// Appends the source's tokens, and then a TOKEN_END.
void tokens_read(const struct tapset_source *source, struct string_pool *strings, token_list *out);

// Whether it is that name or sign.
bool token_is(const struct token *token, const char *text);

// "FILE:LINE:COLUMN: " and the message. The caller frees it.
__attribute__((returns_nonnull, format(printf, 2, 3))) char *
token_complaint(const struct token *token, const char *format, ...);

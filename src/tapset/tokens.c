#include "tapset/tokens.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>

enum { MAX_FILLED_BYTES = 64 << 20 };

struct lexer {
    const struct tapset_source *source;
    struct string_pool *strings;
    struct buffer filled;     // The text, with its placeholders filled.
    VECTOR(uint32_t) origins; // For each byte of that, and its end: the offset in the source.
    const char *at, *end;
    size_t counted; // The offset in the source that `line` and `column` stand for.
    uint32_t line, column;
};

// Longest first.
static const char *const long_signs[] = {
    "<<<", "<<=", ">>=", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=", "/=",
    "%=",  "&=",  "|=",  "^=", ".=", "++", "--", "->", "=~", "!~", "%?", "%:", "%(", "%)"};

// Returns the value of a placeholder that starts at `offset`, and its length; or NULL.
static const char *find_placeholder(const struct tapset_source *source, size_t offset,
                                    size_t *length)
{
    const char *at = source->text + offset;
    for (size_t i = *at == '@' ? source->definition_count : 0; i--;) {
        const char *definition = source->definitions[i];
        size_t name_length = strcspn(definition, "=");
        *length = name_length + 2;
        if (definition[name_length] && *length <= source->size - offset &&
            !memcmp(at + 1, definition, name_length) && at[name_length + 1] == '@')
            return definition + name_length + 1;
    }
    return NULL;
}

static void fill_placeholders(struct lexer *lexer)
{
    const struct tapset_source *source = lexer->source;
    for (size_t offset = 0, length; offset < source->size; offset += length) {
        const char *value = lexer->filled.size < MAX_FILLED_BYTES
                                ? find_placeholder(source, offset, &length)
                                : NULL;
        if (value)
            buffer_append_text(&lexer->filled, value);
        else
            buffer_append(&lexer->filled, source->text + offset, length = 1);
        while (lexer->origins.count < lexer->filled.size)
            VECTOR_PUSH(&lexer->origins, (uint32_t)offset);
    }
    VECTOR_PUSH(&lexer->origins, (uint32_t)source->size);
    lexer->at = buffer_text(&lexer->filled);
    lexer->end = lexer->at + lexer->filled.size;
}

static struct token token_here(struct lexer *lexer)
{
    size_t offset = lexer->origins.items[lexer->at - (const char *)lexer->filled.bytes];
    for (const char *text = lexer->source->text; lexer->counted < offset; lexer->counted++) {
        char byte = text[lexer->counted];
        if (byte == '\n' ||
            (byte == '\r' && text[lexer->counted + (lexer->counted + 1 < offset)] != '\n')) {
            lexer->line++;
            lexer->column = 1;
        } else if ((byte & 0xc0) != 0x80) {
            lexer->column++;
        }
    }
    return (struct token){
        .text = "", .file = lexer->source->file, .line = lexer->line, .column = lexer->column};
}

static const char *intern(struct lexer *lexer, const char *text, size_t length)
{
    return string_pool_text(lexer->strings, string_pool_intern(lexer->strings, text, length));
}

static void take(struct lexer *lexer, struct token *token, enum token_kind kind, size_t length)
{
    token->kind = kind;
    token->text = intern(lexer, lexer->at, length);
    lexer->at += length;
}

static void break_token(struct token *token, const char *why)
{
    token->kind = TOKEN_BROKEN;
    token->text = why;
}

// Passes the two-byte opening, and all up to the end of `closing`. Returns false if none comes.
static bool skip_past(struct lexer *lexer, const char closing[2])
{
    const char *found = memmem(lexer->at + 2, (size_t)(lexer->end - lexer->at - 2), closing, 2);
    lexer->at = found ? found + 2 : lexer->end;
    return found;
}

// Stops at a comment that never ends.
static void skip_space(struct lexer *lexer)
{
    for (;;) {
        const char *at = lexer->at;
        if (isspace((unsigned char)*at)) {
            lexer->at++;
        } else if (text_starts_with(at, "\xc2\xa0")) { // A no-break space, as pasted from a page.
            lexer->at += 2;
        } else if (*at == '#' || text_starts_with(at, "//")) {
            lexer->at += strcspn(at, "\r\n");
        } else if (!text_starts_with(at, "/*") || !skip_past(lexer, "*/")) {
            lexer->at = at;
            return;
        }
    }
}

// `*at` is past the backslash.
static char read_escape(const char **at)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    bool is_hexadecimal = **at == 'x' && isxdigit((unsigned char)(*at)[1]);
    *at += is_hexadecimal;
    char digits[4] = "";
    for (size_t i = 0; i < 3u - is_hexadecimal; i++)
        if (is_hexadecimal ? isxdigit((unsigned char)**at) : **at >= '0' && **at <= '7')
            digits[i] = *(*at)++;
    if (*digits)
        return (char)strtoul(digits, NULL, is_hexadecimal ? 16 : 8);
    const char *letter = strchr(letters, **at);
    const char *meaning = letter ? &meanings[letter - letters] : *at;
    ++*at;
    return *meaning;
}

static void read_string(struct lexer *lexer, struct token *token)
{
    SCOPED(buffer) value = {0};
    const char *at = lexer->at + 1;
    while (*at && *at != '"' && *at != '\n') {
        char byte = *at++;
        if (byte == '\\' && *at)
            byte = read_escape(&at);
        buffer_append(&value, &byte, 1);
    }
    token->kind = TOKEN_STRING;
    token->text = intern(lexer, buffer_text(&value), strlen(buffer_text(&value)));
    if (*at != '"')
        break_token(token, "a string has no closing quote");
    lexer->at = at + (*at == '"');
}

static void read_word(struct lexer *lexer, struct token *token)
{
    size_t length = 1;
    while (isalnum((unsigned char)lexer->at[length]) || lexer->at[length] == '_' ||
           lexer->at[length] == '$')
        length++;
    take(lexer, token, isdigit((unsigned char)*lexer->at) ? TOKEN_NUMBER : TOKEN_NAME, length);
    if (token->kind != TOKEN_NUMBER)
        return;
    char *rest;
    errno = 0;
    token->number = (int64_t)strtoull(token->text, &rest, 0);
    if (errno || *rest)
        break_token(token, "this is not a 64-bit whole number");
}

static size_t sign_length(const char *at)
{
    for (size_t i = 0; i < COUNT_OF(long_signs); i++)
        if (text_starts_with(at, long_signs[i]))
            return strlen(long_signs[i]);
    return 1;
}

static struct token read_token(struct lexer *lexer)
{
    skip_space(lexer);
    struct token token = token_here(lexer);
    unsigned char first = (unsigned char)*lexer->at;
    if (lexer->at == lexer->end)
        return token;
    if (text_starts_with(lexer->at, "/*")) {
        break_token(&token, "a comment has no end");
        lexer->at = lexer->end;
    } else if (text_starts_with(lexer->at, "%{")) {
        token.kind = TOKEN_EMBEDDED;
        if (!skip_past(lexer, "%}"))
            break_token(&token, "embedded C has no end");
    } else if (first == '"') {
        read_string(lexer, &token);
    } else if (isalnum(first) || first == '_' || first == '$' || first == '@') {
        read_word(lexer, &token);
    } else if (ispunct(first)) {
        take(lexer, &token, TOKEN_SIGN, sign_length(lexer->at));
    } else {
        break_token(&token, "this character has no place in a tapset");
        lexer->at++;
    }
    return token;
}

void tokens_read(const struct tapset_source *source, struct string_pool *strings, token_list *out)
{
    struct lexer lexer = {source, strings, .line = 1, .column = 1};
    fill_placeholders(&lexer);
    do
        VECTOR_PUSH(out, read_token(&lexer));
    while (VECTOR_LAST(out)->kind != TOKEN_END);
    buffer_deinit(&lexer.filled);
    VECTOR_FREE(&lexer.origins);
}

bool token_is(const struct token *token, const char *text)
{
    return (token->kind == TOKEN_NAME || token->kind == TOKEN_SIGN) && !strcmp(token->text, text);
}

char *token_complaint(const struct token *token, const char *format, ...)
{
    struct buffer text = {0};
    buffer_format(&text, "%s:%u:%u: ", token->file, token->line, token->column);
    va_list values;
    va_start(values, format);
    buffer_vformat(&text, format, values);
    va_end(values);
    return buffer_take_text(&text);
}

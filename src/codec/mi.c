#include "codec/mi.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_DEPTH = 64 };

struct mi_parser {
    const char *at, *end;
    struct arena *arena;
};

static char peek(const struct mi_parser *parser)
{
    return (char)(parser->at < parser->end ? *parser->at : '\0');
}

static bool accept(struct mi_parser *parser, char expected)
{
    bool is_there = peek(parser) == expected;
    parser->at += is_there;
    return is_there;
}

static const char *read_word(struct mi_parser *parser)
{
    const char *start = parser->at;
    while (isalnum((unsigned char)peek(parser)) || peek(parser) == '-' || peek(parser) == '_')
        parser->at++;
    return arena_copy_text(parser->arena, start, (size_t)(parser->at - start));
}

// After a backslash that is not the line's last byte.
static uint8_t read_escape(struct mi_parser *parser)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    unsigned code = 0, digits = 0;
    for (; digits < 3 && peek(parser) >= '0' && peek(parser) <= '7'; digits++)
        code = code * 8 + (unsigned)(*parser->at++ - '0');
    if (digits)
        return (uint8_t)code;
    const char *letter = memchr(letters, *parser->at, sizeof letters);
    parser->at++;
    return (uint8_t)(letter ? meanings[letter - letters] : parser->at[-1]);
}

// After the opening quote.
static const char *read_string(struct mi_parser *parser)
{
    SCOPED(buffer) text = {0};
    while (parser->at < parser->end && !accept(parser, '"')) {
        bool is_escape = accept(parser, '\\');
        if (parser->at < parser->end)
            buffer_append_byte(&text, is_escape ? read_escape(parser) : (uint8_t)*parser->at++);
    }
    return arena_copy_text(parser->arena, buffer_text(&text), text.size);
}

static void read_members(struct mi_parser *parser, struct mi_value *parent, unsigned depth)
{
    const struct mi_value **link = &parent->first;
    do {
        struct mi_value member = {.name = read_word(parser), .text = ""};
        accept(parser, '=');
        if (accept(parser, '"')) {
            member.text = read_string(parser);
        } else if (depth < MAX_DEPTH && (accept(parser, '{') || accept(parser, '['))) {
            read_members(parser, &member, depth + 1);
            if (!accept(parser, '}') && !accept(parser, ']'))
                parser->at = parser->end;
        } else {
            return;
        }
        struct mi_value *kept = arena_new(parser->arena, sizeof *kept);
        *kept = member;
        *link = kept;
        link = &kept->next;
    } while (accept(parser, ','));
}

void mi_record_parse(struct mi_record *record, const char *line, size_t length)
{
    mi_record_deinit(record);
    struct mi_parser parser = {line, line + length, &record->arena};
    while (isdigit((unsigned char)peek(&parser)))
        record->token = record->token * 10 + (uint64_t)(*parser.at++ - '0');
    char type = peek(&parser);
    if (accept(&parser, '^') || accept(&parser, '*') || accept(&parser, '=')) {
        record->type = type;
        record->name = read_word(&parser);
        if (accept(&parser, ','))
            read_members(&parser, &record->results, 0);
    } else if ((accept(&parser, '~') || accept(&parser, '@') || accept(&parser, '&')) &&
               accept(&parser, '"')) {
        record->type = type;
        record->name = read_string(&parser);
    } else {
        record->token = 0;
        record->name = arena_copy_text(&record->arena, line, length);
    }
}

void mi_record_deinit(struct mi_record *record)
{
    arena_deinit(&record->arena);
    *record = (struct mi_record){0};
}

const struct mi_value *mi_find(const struct mi_value *value, const char *name)
{
    for (const struct mi_value *member = value ? value->first : NULL; member; member = member->next)
        if (!strcmp(member->name, name))
            return member;
    return NULL;
}

const char *mi_text(const struct mi_value *value, const char *name)
{
    const struct mi_value *member = mi_find(value, name);
    return member ? member->text : "";
}

uint64_t mi_number(const struct mi_value *value, const char *name)
{
    return strtoull(mi_text(value, name), NULL, 0);
}

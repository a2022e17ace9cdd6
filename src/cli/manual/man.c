// The manual in the man macros of roff.
#include "cli/manual/manual.h"

#include <ctype.h>

// Left to itself, roff would typeset these so that a command could not be copied.
static void print_escaped(FILE *stream, const char *text, size_t length)
{
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    fputs(*text == '.' ? "\\&" : "", stream);
    for (const unsigned char *at = (const unsigned char *)text; length--; at++) {
        if (*at < COUNT_OF(escapes) && escapes[*at])
            fputs(escapes[*at], stream);
        else
            fputc(*at, stream);
    }
}

static void print_lines(FILE *stream, const char *prefix, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        fputs(length ? prefix : ".PP", stream);
        print_escaped(stream, text, length);
        fputc('\n', stream);
        text += length + (text[length] == '\n');
    }
}

static void print_title(FILE *stream)
{
    fputs(".TH LANEWISE 1 \"\" \"lanewise " LANEWISE_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
          ".SH NAME\nlanewise \\- show where a CPU+GPU program's time goes, and say why\n",
          stream);
}

static void print_heading(FILE *stream, int level, const char *text)
{
    fputs(level == 1 ? ".SH " : ".SS lanewise ", stream);
    for (; *text; text++)
        fputc(level == 1 ? toupper(*text) : *text, stream);
    fputc('\n', stream);
}

static void print_paragraphs(FILE *stream, const char *text)
{
    fputs(".PP\n", stream);
    print_lines(stream, "", text);
}

static void print_code(FILE *stream, const char *prefix, const char *lines)
{
    fputs(".PP\n.EX\n", stream);
    print_lines(stream, prefix, lines);
    fputs(".EE\n", stream);
}

static void begin_list(FILE *stream, const char *term_heading)
{
    (void)stream, (void)term_heading;
}

static void print_item(FILE *stream, const char *term, const char *meaning)
{
    fputs(".TP\n\\fB", stream);
    print_escaped(stream, term, strlen(term));
    fputs("\\fR\n", stream);
    print_lines(stream, "", meaning);
}

const struct markup man_markup = {print_title, print_heading, print_paragraphs,
                                  print_code,  begin_list,    print_item};

// The manual as docs/commands.md.
#include "cli/help.h"
#include "cli/manual/manual.h"

static void print_escaped(FILE *stream, const char *text, const char *special)
{
    for (; *text; text++)
        fprintf(stream, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void print_title(FILE *stream)
{
    fputs("# Commands and options\n\n"
          "<!-- Made by: make docs -->\n",
          stream);
}

static void print_heading(FILE *stream, int level, const char *text)
{
    fprintf(stream, "\n%s %s\n", level == 1 ? "##" : "###", text);
}

static void print_paragraphs(FILE *stream, const char *text)
{
    fputc('\n', stream);
    print_escaped(stream, text, "\\*<");
    fputc('\n', stream);
}

static void print_code(FILE *stream, const char *prefix, const char *lines)
{
    fputs("\n```\n", stream);
    help_print_lines(stream, prefix, lines);
    fputs("```\n", stream);
}

static void begin_list(FILE *stream, const char *term_heading)
{
    fprintf(stream, "\n| %s | Meaning |\n|---|---|\n", term_heading);
}

static void print_item(FILE *stream, const char *term, const char *meaning)
{
    fputs("| `", stream);
    print_escaped(stream, term, "|");
    fputs("` | ", stream);
    print_escaped(stream, meaning, "\\*<|");
    fputs(" |\n", stream);
}

const struct markup markdown_markup = {print_title, print_heading, print_paragraphs,
                                       print_code,  begin_list,    print_item};

#include "cli/help.h"

#include "base/buffer.h"

enum { HELP_WIDTH = 80, HELP_INDENT = 28 };

void help_print_overview(FILE *stream)
{
    fputs("lanewise shows where a CPU+GPU program's time goes, and says why.\n\n"
          "Usage: lanewise COMMAND [OPTIONS]\n\nCommands:\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->name)
            fprintf(stream, "  %-8s %s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with:\n"
          "  lanewise record -- ./train       Record a program, and print the verdict\n"
          "  lanewise report trace.json.gz    The same verdict for another tool's trace\n\n"
          "'lanewise COMMAND --help' shows a command's options, with examples.\n",
          stream);
}

static void print_lines(FILE *stream, const char *prefix, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        fprintf(stream, "%s%.*s\n", length ? prefix : "", length, text);
        text += length + (text[length] == '\n');
    }
}

// Continues a line that has reached HELP_INDENT.
static void print_wrapped(FILE *stream, const char *text)
{
    for (int column = HELP_INDENT; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > HELP_INDENT && column + 1 + length > HELP_WIDTH)
            column = fprintf(stream, "\n%*s", HELP_INDENT, "") - 1;
        column += fprintf(stream, "%s%.*s", column > HELP_INDENT ? " " : "", length, text);
        text += length;
    }
    fputc('\n', stream);
}

static void print_option(FILE *stream, const struct option_spec *spec)
{
    SCOPED(buffer) form = {0};
    if (spec->letter)
        buffer_format(&form, "  -%c, --%s", spec->letter, spec->name);
    else
        buffer_format(&form, "      --%s", spec->name);
    for (size_t i = 0; spec->choices && spec->choices[i]; i++)
        buffer_format(&form, "%c%s", i ? '|' : ' ', spec->choices[i]);
    if (spec->value_name && !spec->choices)
        buffer_format(&form, " %s", spec->value_name);
    if (form.size + 2 > HELP_INDENT)
        fprintf(stream, "%s\n%*s", buffer_text(&form), HELP_INDENT, "");
    else
        fprintf(stream, "%-*s", HELP_INDENT, buffer_text(&form));
    print_wrapped(stream, spec->help);
}

void help_print_command(FILE *stream, const struct command *command)
{
    AUTO_FREE char *prefix = memory_format("  lanewise %s ", command->name);
    fprintf(stream, "%s.\n\nUsage:\n", command->summary);
    print_lines(stream, prefix, command->usage);
    if (command->description) {
        fputc('\n', stream);
        print_lines(stream, "", command->description);
    }
    if (command->groups)
        fputs("\nOptions:\n", stream);
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            print_option(stream, spec);
    if (command->print_more_help)
        command->print_more_help(stream);
    fputs("\nExamples:\n", stream);
    print_lines(stream, "  ", command->examples);
}

// Completion for zsh, as a file for a folder of $fpath.
#include "cli/help.h"
#include "cli/manual/manual.h"

// For use inside single quotes. A backslash goes before each of `special`.
static void print_quoted(FILE *stream, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stream);
        else
            fprintf(stream, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_action(FILE *stream, const struct option_spec *spec)
{
    SCOPED(buffer) values = {0};
    completion_append_values(&values, spec);
    fputc(':', stream);
    print_quoted(stream, spec->value_name ? spec->value_name : spec->name, ":");
    if (values.size)
        fprintf(stream, ":(%s)", buffer_text(&values));
    else
        fputs(completion_takes_file(spec)  ? ":_files"
              : completion_takes_pid(spec) ? ":_pids"
                                           : ": ",
              stream);
}

static void print_option(FILE *stream, const struct option_spec *spec)
{
    bool has_value = spec->type != OPTION_FLAG;
    fputs(spec->type == OPTION_LIST ? "        '*'" : "        ", stream);
    if (spec->letter)
        fprintf(stream, "{-%c%s,", spec->letter, has_value ? "+" : "");
    fprintf(stream, "--%s%s%s'[", spec->name, has_value ? "=" : "", spec->letter ? "}" : "");
    print_quoted(stream, spec->help, "[]\\");
    fputc(']', stream);
    if (has_value)
        print_action(stream, spec);
    fputs("' \\\n", stream);
}

static void print_command(FILE *stream, const struct command *command)
{
    fprintf(stream, "%s)\n    _arguments -s -S \\\n", command->name);
    for (struct option_walk walk = {command->groups}; help_next_option(&walk);)
        print_option(stream, walk.spec);
    const char *operands = completion_has_operands(command) ? " '*:file:_files'" : "";
    fprintf(stream, "        '--help[Describe this command]'%s\n    ;;\n",
            command->runs_program ? " '(-)1:program:_command_names -e' '*::argument:_normal'"
                                  : operands);
}

void completion_print_zsh(FILE *stream)
{
    fputs("#compdef lanewise\n# Made by: lanewise --generate zsh\n\nlocal -a names=(\n", stream);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(stream, "    '%s:", (*command)->name);
        print_quoted(stream, (*command)->summary, "");
        fputs("'\n", stream);
    }
    fputs(")\n"
          "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
          "    _describe command names\n"
          "    return\n"
          "fi\n"
          "shift words\n"
          "((CURRENT--))\n"
          "case $words[1] in\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        print_command(stream, *command);
    fputs("esac\n", stream);
}

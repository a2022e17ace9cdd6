// help.h: the text of --help, made from the tables of commands and options, in 80 columns.
#pragma once
#include "base/buffer.h"
#include "cli/command.h"

void help_print_overview(FILE *stream);
void help_print_command(FILE *stream, const struct command *command);

// Prints each line of `text`, with `prefix` before those that are not empty.
void help_print_lines(FILE *stream, const char *prefix, const char *text);

// Appends "-f, --format text|json".
void help_append_form(struct buffer *out, const struct option_spec *spec);

//     for (struct option_walk walk = {command->groups}; help_next_option(&walk);)
struct option_walk {
    const struct option_group *group;
    const struct option_spec *spec;
};

bool help_next_option(struct option_walk *walk);

// help.h: the text of --help, made from the tables of commands and options.
#pragma once
#include "cli/command.h"

void help_print_overview(FILE *stream);
void help_print_command(FILE *stream, const struct command *command);

// command.h: one command of the program. A new one is one file, and one row in commands.c.
#pragma once
#include "cli/options.h"

#include <stdio.h>

enum { EXIT_USAGE = 2 };

struct invocation {
    void *settings;  // The command's own struct, with the options applied to its defaults.
    char **operands; // Ends with NULL.
    size_t operand_count;
    int exit_status;      // 0 unless the command sets it, with or without an error.
    bool was_interrupted; // Ctrl-C ended the program that it ran, and must end lanewise too.
};

struct command {
    const char *name;
    const char *summary;     // One line.
    const char *usage;       // A line for each form, without "lanewise NAME".
    const char *description; // Paragraphs, wrapped at 80 columns.
    const char *examples;    // Commands, each after a line that starts with "# ".
    const struct option_group *groups;
    const void *defaults; // Copied to make `settings`.
    size_t settings_size;
    bool runs_program;  // Its operands are a command line, whose options are not ours.
    int failure_status; // For errors other than wrong calls; 1 if unset.
    struct error *(*run)(struct invocation *invocation);
    void (*print_more_help)(FILE *stream); // Optional: lists that come from tables.
};

// Ends with NULL.
extern const struct command *const commands[];

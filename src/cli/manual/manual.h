// manual.h: the man page, the reference page and the shells' completions, all from the tables of
// commands, options, views and formats.
#pragma once
#include "base/buffer.h"
#include "cli/command.h"

// `kind` is man, markdown, findings, bash or zsh; anything else, or NULL, is a wrong call.
MUST_CHECK struct error *manual_generate(FILE *stream, const char *kind);

// As Markdown: every kind of finding, with its threshold.
void manual_print_findings(FILE *stream);

// The marks of one language for documents. All text is plain.
struct markup {
    void (*title)(FILE *stream);
    void (*heading)(FILE *stream, int level, const char *text); // Level 1 or 2.
    void (*paragraphs)(FILE *stream, const char *text);
    void (*code)(FILE *stream, const char *prefix, const char *lines);
    void (*list)(FILE *stream, const char *term_heading); // Its items follow.
    void (*item)(FILE *stream, const char *term, const char *meaning);
};

extern const struct markup man_markup, markdown_markup;

// Appends the words that an option takes, with spaces between; nothing if they are not fixed.
void completion_append_values(struct buffer *out, const struct option_spec *spec);
bool completion_takes_file(const struct option_spec *spec);
bool completion_takes_pid(const struct option_spec *spec);

// False for a command whose usage names no file, folder or program after its options.
bool completion_has_operands(const struct command *command);

void completion_print_bash(FILE *stream);
void completion_print_zsh(FILE *stream);

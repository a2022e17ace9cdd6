// What may follow an option or a command, for every shell.
#include "analysis/view.h"
#include "cli/manual/manual.h"
#include "export/exporter.h"

static void append_word(struct buffer *out, const char *word)
{
    buffer_format(out, "%s%s", out->size ? " " : "", word);
}

void completion_append_values(struct buffer *out, const struct option_spec *spec)
{
    if (spec->choices) {
        for (const char *const *choice = spec->choices; *choice; choice++)
            append_word(out, *choice);
    } else if (!strcmp(spec->name, "view")) {
        for (const struct view *const *view = views; *view; view++)
            append_word(out, (*view)->name);
    } else if (!strcmp(spec->name, "format")) {
        for (const struct exporter *const *format = exporters; *format; format++)
            append_word(out, (*format)->name);
    }
}

bool completion_takes_file(const struct option_spec *spec)
{
    return spec->type == OPTION_PATH || (spec->value_name && !strcmp(spec->value_name, "FILE"));
}

bool completion_takes_pid(const struct option_spec *spec)
{
    return !strcmp(spec->name, "pid");
}

bool completion_has_operands(const struct command *command)
{
    return command->runs_program || strstr(command->usage, "FILE...") ||
           strstr(command->usage, "BINARY") || strstr(command->usage, "BEFORE");
}

// Finds the command, parses its options, runs it, and turns its error into an exit status.
#include "base/text.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/manual/manual.h"

enum { NEAR_NAME_EDITS = 2 };

static struct error *find_command(const char *name, const struct command **found)
{
    const struct command *near = NULL;
    for (const struct command *const *command = commands; *command; command++) {
        size_t distance = text_distance(name, (*command)->name);
        if (!distance) {
            *found = *command;
            return NULL;
        }
        if (distance <= NEAR_NAME_EDITS && (!near || distance < text_distance(name, near->name)))
            near = *command;
    }
    if (near)
        return error_usage("there is no command '%s'; did you mean '%s'?", name, near->name);
    return error_usage("there is no command '%s'; 'lanewise --help' lists them", name);
}

static int report_error(struct error *error, const struct command *command)
{
    int status = command && command->failure_status ? command->failure_status : EXIT_FAILURE;
    if (error->is_usage && command)
        console_say("%s (see 'lanewise %s --help')", error->message, command->name);
    else
        console_say("%s", error->message);
    status = error->is_usage ? EXIT_USAGE : status;
    error_free(error);
    return status;
}

static struct error *flush_output(void)
{
    return fflush(stdout) || ferror(stdout) ? error_system("cannot write to standard output")
                                            : NULL;
}

static int generate(const char *kind)
{
    struct error *error = manual_generate(stdout, kind);
    error = error ? error : flush_output();
    return error ? report_error(error, NULL) : EXIT_SUCCESS;
}

static int run_command(const struct command *command, int count, char **words)
{
    AUTO_FREE void *settings = memory_new(command->settings_size, 1);
    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    struct parsed_words parsed = {0};
    struct error *error =
        options_parse(command->groups, command->runs_program, count, words, settings, &parsed);
    struct invocation invocation = {settings, parsed.operands, parsed.operand_count};
    if (!error && parsed.wants_help)
        help_print_command(stdout, command);
    else if (!error)
        error = command->run(&invocation);
    options_release(command->groups, settings);
    error = error ? error : flush_output();
    int status = error ? report_error(error, command) : EXIT_SUCCESS;
    return invocation.exit_status ? invocation.exit_status : status;
}

static bool asks_for_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

int main(int count, char **words)
{
    if (count < 2 || (count == 2 && asks_for_help(words[1]))) {
        help_print_overview(count < 2 ? stderr : stdout);
        return count < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (!strcmp(words[1], "--version") || !strcmp(words[1], "-V")) {
        puts("lanewise " LANEWISE_VERSION);
        return EXIT_SUCCESS;
    }
    if (!strcmp(words[1], "--generate"))
        return generate(words[2]);
    const struct command *command = NULL;
    bool wants_help = asks_for_help(words[1]);
    struct error *error = find_command(words[wants_help ? 2 : 1], &command);
    if (error)
        return report_error(error, NULL);
    if (!wants_help)
        return run_command(command, count - 1, words + 1);
    help_print_command(stdout, command);
    return EXIT_SUCCESS;
}

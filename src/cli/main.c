// Finds the command, parses its options, runs it, and turns its error into an exit status.
#include "base/text.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/manual/manual.h"
#include "target/launch.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEAR_NAME_EDITS = 2 };

static bool is_program(const char *name)
{
    struct stat status;
    if (!strchr(name, '/'))
        return *name && launch_is_on_path(name);
    return !stat(name, &status) && S_ISREG(status.st_mode) && !access(name, X_OK);
}

// People leave the command out before a program or a file.
static struct error *explain_unknown_command(const char *name, const struct command *near)
{
    if (*name == '-')
        return error_usage("a command comes before '%s'; 'lanewise --help' lists them", name);
    if (is_program(name))
        return error_usage("there is no command '%s'; to profile it, run 'lanewise record -- %s'",
                           name, name);
    if (near)
        return error_usage("there is no command '%s'; did you mean '%s'?", name, near->name);
    if (!access(name, F_OK))
        return error_usage("there is no command '%s'; to read it, run 'lanewise report %s'", name,
                           name);
    return error_usage("there is no command '%s'; 'lanewise --help' lists them", name);
}

static struct error *find_command(const char *name, const struct command **found)
{
    const struct command *near = NULL;
    size_t least_edits = NEAR_NAME_EDITS + 1;
    for (const struct command *const *command = commands; *command; command++) {
        size_t edits = text_distance(name, (*command)->name);
        if (!edits) {
            *found = *command;
            return NULL;
        }
        near = edits < least_edits ? *command : near;
        least_edits = MIN(edits, least_edits);
    }
    return explain_unknown_command(name, near);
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

// For what runs outside any command.
static int finish(struct error *error)
{
    error = error ? error : flush_output();
    return error ? report_error(error, NULL) : EXIT_SUCCESS;
}

// A shell leaves a loop only if its command died of the signal. It still gives the status 130.
static void die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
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
    if (invocation.was_interrupted)
        die_of_interrupt();
    return invocation.exit_status ? invocation.exit_status : status;
}

// "help", "--help" and "-h" are one.
static bool is_spelling_of(const char *word, const char *name, const char *short_form)
{
    return !strcmp(word, short_form) ||
           !strcmp(word + (text_starts_with(word, "--") ? 2 : 0), name);
}

// `name` is NULL for the overview.
static struct error *print_help(const char *name)
{
    const struct command *command = NULL;
    TRY(name ? find_command(name, &command) : NULL);
    if (command)
        help_print_command(stdout, command);
    else
        help_print_overview(stdout);
    return NULL;
}

int main(int count, char **words)
{
    if (count < 2) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    if (is_spelling_of(words[1], "help", "-h"))
        return finish(print_help(words[2]));
    if (is_spelling_of(words[1], "version", "-V")) {
        puts("lanewise " LANEWISE_VERSION);
        return finish(NULL);
    }
    if (!strcmp(words[1], "--generate"))
        return finish(manual_generate(stdout, words[2]));
    const struct command *command = NULL;
    struct error *error = find_command(words[1], &command);
    return error ? finish(error) : run_command(command, count - 1, words + 1);
}

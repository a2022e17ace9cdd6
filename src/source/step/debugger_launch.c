#include "source/step/debugger_launch.h"

#include <errno.h>

typedef VECTOR(const char *) argument_words;

static void add_setting(argument_words *words, const char *setting)
{
    VECTOR_PUSH(words, "-iex");
    VECTOR_PUSH(words, setting);
}

// The debugger gives these its own values.
static void restore_variables(argument_words *words, struct arena *arena)
{
    static const char *const names[] = {"SHELL", "LINES", "COLUMNS"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        add_setting(words, value ? arena_format(arena, "set environment %s=%s", names[i], value)
                                 : arena_format(arena, "unset environment %s", names[i]));
    }
}

static void list_words(const struct stepper *stepper, argument_words *words, struct arena *arena)
{
    static const char *const fixed[] = {"--nx", "--quiet", "--interpreter=mi"};
    static const char *const settings[] = {"set debuginfod enabled off", "set auto-load no",
                                           "set confirm off", "set pagination off",
                                           "set print frame-arguments none"};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VECTOR_PUSH(words, fixed[i]);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        add_setting(words, settings[i]);
    if (!stepper->request->is_on_device) // We read the host's debug information ourselves.
        VECTOR_PUSH(words, "--readnever");
    add_setting(words, stepper->isolation ? "set disable-randomization on"
                                          : "set disable-randomization off");
    // The program's streams pass through the debugger as descriptors 7 to 9.
    add_setting(words, arena_format(arena,
                                    "set exec-wrapper /bin/sh -c '%sexec \"$0\" \"$@\" "
                                    "0<&7 1>&8 2>&9 7<&- 8>&- 9>&-'",
                                    stepper->isolation ? "ulimit -c 0; " : ""));
    restore_variables(words, arena);
    VECTOR_PUSH(words, "--args");
    for (char *const *word = stepper->request->command; *word; word++)
        VECTOR_PUSH(words, *word);
    VECTOR_PUSH(words, NULL);
}

struct error *debugger_launch(const struct stepper *stepper, const char *name, int socket,
                              pid_t *pid)
{
    struct spawn_place own =
        stepper->isolation ? *stepper->isolation : (struct spawn_place){.descriptors = {0, 1, 2}};
    const int *streams = own.descriptors;
    struct spawn_place place = {
        own.folder,
        {socket, socket, socket, -1, -1, -1, -1, streams[0], streams[1], streams[2]},
        LAUNCH_FREE_DESCRIPTORS,
        own.confine,
        own.context,
        own.variable};
    SCOPED(arena) arena = {0};
    AUTO_VECTOR argument_words words = {0};
    VECTOR_PUSH(&words, name);
    list_words(stepper, &words, &arena);
    struct spawn_plan plan = {words.items, "SHELL=/bin/sh", stepper->signal_mask, place};
    struct error *error = spawn_start(&plan, pid);
    if (!error || error->system_code != ENOENT)
        return error;
    error_free(error);
    return error_new("there is no debugger %s; install it%s, or give its path with --debugger",
                     name,
                     stepper->request->is_on_device ? " (it is part of the CUDA Toolkit)" : "");
}

#include "core/abrupt_exit.h"

#include "core/redirect.h"

#include <string.h>

typedef void exit_function(int status);

static void (*own_handler)(void);
static exit_function *next_exit;

static void exit_after_handler(int status)
{
    own_handler();
    next_exit(status);
}

static bool is_executable_or_python(const char *path)
{
    return !*path || strstr(path, "/libpython");
}

static void *replace_exit(const char *symbol, void *address, void *unused)
{
    (void)unused;
    if (strcmp(symbol, "_exit") != 0 && strcmp(symbol, "_Exit") != 0)
        return NULL;
    // Later words may lead through the first, which is the executable's if it has one.
    next_exit = next_exit ? next_exit : (exit_function *)address;
    return (void *)exit_after_handler;
}

void abrupt_exit_watch(void (*handler)(void))
{
    own_handler = handler;
    redirect_imports(is_executable_or_python, replace_exit, NULL);
}

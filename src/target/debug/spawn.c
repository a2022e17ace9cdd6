#include "target/debug/spawn.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_FOUND = 127 };

// Works from copies above the range, so that placing one descriptor cannot overwrite another.
void spawn_settle(const struct spawn_place *place)
{
    int copies[LAUNCH_FREE_DESCRIPTORS];
    setsid();
    if (place->confine)
        place->confine(place->context);
    for (size_t i = 0; i < place->descriptor_count; i++)
        copies[i] = fcntl(place->descriptors[i], F_DUPFD_CLOEXEC, LAUNCH_FREE_DESCRIPTORS);
    for (size_t i = 0; i < place->descriptor_count; i++)
        if (copies[i] >= 0)
            dup2(copies[i], (int)i);
    if (place->folder && chdir(place->folder))
        _exit(EXIT_FAILURE);
}

static void settle(void *place)
{
    spawn_settle(place);
}

struct error *spawn_start(const struct spawn_plan *plan, pid_t *pid)
{
    assert(plan->place.descriptor_count <= LAUNCH_FREE_DESCRIPTORS);
    char *variables[] = {(char *)plan->variable, plan->place.variable};
    variable_list added = {variables, plan->place.variable ? 2 : 1};
    SCOPED(launch) launch = {0};
    TRY(launch_init(&launch,
                    &(struct launch_plan){(char *const *)plan->command, &added, plan->signal_mask,
                                          settle, (void *)&plan->place}));
    struct error *error = launch_release(&launch);
    if (error && launch.exit_status == STATUS_NOT_FOUND)
        error->system_code = ENOENT;
    *pid = error ? 0 : launch.pid;
    return error;
}

// The answer comes by a pipe, since the status is lost where SIGCHLD is ignored.
bool spawn_attempt(bool (*attempt)(void *context), void *context)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    AUTO_CLOSE int answer = ends[0];
    pid_t pid = fork();
    if (!pid)
        _exit(attempt(context) && write(ends[1], "", 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    close(ends[1]);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return read(answer, &(char){0}, 1) == 1;
}

void spawn_kill_group(pid_t pid)
{
    assert(pid > 1);
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WNOTHREAD));
}

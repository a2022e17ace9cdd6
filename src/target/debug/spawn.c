#include "target/debug/spawn.h"

#include "base/vector.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns an array, of borrowed strings, that the caller frees.
static const char **compose_environment(const char *added)
{
    VECTOR(const char *) all = {0};
    size_t name_length = strcspn(added, "=") + 1;
    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, added, name_length) != 0)
            VECTOR_PUSH(&all, *variable);
    VECTOR_PUSH(&all, added);
    VECTOR_PUSH(&all, NULL);
    return all.items;
}

// Works from copies above the range, so that placing one descriptor cannot overwrite another.
static void plan_descriptors(const struct spawn_plan *plan, posix_spawn_file_actions_t *actions,
                             int *copies)
{
    for (size_t i = 0; i < plan->descriptor_count; i++) {
        copies[i] = fcntl(plan->descriptors[i], F_DUPFD_CLOEXEC, SPAWN_MAX_DESCRIPTORS);
        if (copies[i] >= 0)
            posix_spawn_file_actions_adddup2(actions, copies[i], (int)i);
    }
}

struct error *spawn_start(const struct spawn_plan *plan, pid_t *pid)
{
    assert(plan->descriptor_count <= SPAWN_MAX_DESCRIPTORS);
    int copies[SPAWN_MAX_DESCRIPTORS];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    plan_descriptors(plan, &actions, copies);
    if (plan->folder)
        posix_spawn_file_actions_addchdir_np(&actions, plan->folder);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, plan->signal_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    AUTO_FREE const char **environment = compose_environment(plan->variable);
    int code = posix_spawnp(pid, plan->command[0], &actions, &attributes,
                            (char *const *)plan->command, (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < plan->descriptor_count; i++)
        descriptor_close(&copies[i]);
    if (!code)
        return NULL;
    *pid = 0;
    errno = code;
    return error_system("cannot run %s", plan->command[0]);
}

void spawn_kill_group(pid_t pid)
{
    assert(pid > 1);
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WNOTHREAD));
}

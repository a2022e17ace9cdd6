// spawn.h: a program in a session of its own, such as a debugger or a trial.
#pragma once
#include "target/launch.h"

struct spawn_place {
    const char *folder; // Or NULL for ours.
    // Which of ours becomes each of its first descriptors. A negative one is left as it is.
    int descriptors[LAUNCH_FREE_DESCRIPTORS];
    size_t descriptor_count;
    void (*confine)(void *context); // Runs between fork and exec, if set.
    void *context;
    char
        *variable; // "NAME=value", for whoever starts the child to add to its environment; or NULL.
};

// Moves a child there, between fork and exec.
void spawn_settle(const struct spawn_place *place);

struct spawn_plan {
    const char *const *command; // Ends with NULL. Found through PATH.
    const char *variable;       // "NAME=value", to add to our environment.
    const sigset_t *signal_mask;
    struct spawn_place place;
};

// An error's `system_code` is ENOENT if there is no such program.
MUST_CHECK struct error *spawn_start(const struct spawn_plan *plan, pid_t *pid);

// Whether a function, which must be safe after fork, returns true in a child that then ends.
bool spawn_attempt(bool (*attempt)(void *context), void *context);

// Kills the process group that a child of ours leads, and reaps the child if nobody has.
void spawn_kill_group(pid_t pid);

// spawn.h: a helper program, such as a debugger, in a session of its own.
#pragma once
#include "base/error.h"
#include "target/debug/pulse.h"

#include <signal.h>

enum { SPAWN_MAX_DESCRIPTORS = 10 };

struct spawn_plan {
    const char *const *command; // Ends with NULL. Found through PATH.
    const char *variable;       // "NAME=value", to add to our environment.
    const char *folder;         // Or NULL for ours.
    const sigset_t *signal_mask;
    // Which of ours becomes each of its first descriptors. A negative one is left as it is.
    const int *descriptors;
    size_t descriptor_count;
};

// An error's `system_code` is ENOENT if there is no such program.
MUST_CHECK struct error *spawn_start(const struct spawn_plan *plan, pid_t *pid);

// Kills the process group that a child of ours leads, and reaps the child if nobody has.
void spawn_kill_group(pid_t pid);

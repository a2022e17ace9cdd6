// helper_process.h: a fork of ourselves that outlives us, to tidy up after even `kill -9`.
//
// It has a session of its own, so that the terminal's signals miss it, and it keeps none of our
// descriptors but a socket to us, whose end tells it that we are gone. All its signals are blocked.
#pragma once
#include "base/error.h"

#include <sys/types.h>

struct helper_process {
    pid_t pid;
    int socket;
};

// The helper shows as `name` in `ps`, and ends when `run` returns. Our arguments are gone there.
// `shared` is one more descriptor that it keeps, or -1.
MUST_CHECK struct error *helper_process_start(struct helper_process *helper, const char *name,
                                              void (*run)(void *context, int socket), void *context,
                                              int shared);

// The same, but it stays in our process group, and its command line is `name` and then `command`.
MUST_CHECK struct error *helper_process_start_beside(struct helper_process *helper,
                                                     const char *name, char *const *command,
                                                     void (*run)(void *context, int socket));

// Goes by the name, which begins with "lw-".
bool helper_process_is_one(pid_t pid);

// Waits for a helper that is known to be ending.
void helper_process_reap(struct helper_process *helper);

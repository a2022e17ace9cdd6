// rehearsal.h: whether the seccomp filters that we run under, and that a launched program inherits,
// let the transport live. See recording/channel_address.h.
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

// As `channel_count_filters` has them; 0 if the process is gone.
int64_t rehearsal_count_filters(pid_t pid);

// Makes each system call of the agent's handshake and of our end of it, in a process that may die.
MUST_CHECK struct error *rehearsal_run(void);

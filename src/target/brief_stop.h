// brief_stop.h: stops a running thread with ptrace, for just long enough to copy its stack.
//
// A thread is traced only from `brief_stop_begin` to `brief_stop_end`, because being traced at all
// lets ignored signals interrupt system calls. If we die meanwhile, the kernel releases it.
//
// Both may wait, and both must be called on one thread that traces nothing else and has no
// children. If either fails, that thread must end: only so is a tracee that was killed handed back
// to its parent with its status.
#pragma once
#include "base/machine.h"

#include <stdatomic.h>
#include <sys/types.h>
#include <sys/user.h>

struct brief_stop {
    pid_t tid; // A thread that calls exec takes the main thread's id, and stops under that.
    // Once this is set, a signal to the calling thread makes it give up its wait.
    const atomic_bool *is_abandoned;
    int signal; // One that arrived meanwhile, and that is delivered at the end.
    struct user_regs_struct saved;
};

// Returns false, with `errno` set, if the thread is gone or may not be traced.
bool brief_stop_begin(struct brief_stop *stop);

// A system call that the stop interrupted starts again. One that it cut short is first seen through
// to its end, however long that takes, so that the program gets the whole count.
bool brief_stop_end(struct brief_stop *stop);

// Whether the stop interrupted a call that had gone to sleep, or was about to.
bool brief_stop_is_interrupted_call(const struct user_regs_struct *saved);

// Whether the thread is returning from a call with a count that a stop may have made short.
bool brief_stop_is_short_write(pid_t tid, const struct user_regs_struct *saved);

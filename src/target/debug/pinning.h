// pinning.h: keeps the calling thread and a stepped one on one processor. They only ever take
// turns, and waking a thread on another processor is slower than a step.
#pragma once
#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

// Zeroed is not pinned.
struct pinning {
    pid_t tid;
    cpu_set_t ours, theirs;
};

// Does nothing unless the two may share a processor.
void pinning_init(struct pinning *pinning, pid_t tid);

// Restores both threads' affinities.
void pinning_deinit(struct pinning *pinning);

// Whether a system call would read, change or pass on the thread's affinity.
bool pinning_shows_in_call(long system_call);

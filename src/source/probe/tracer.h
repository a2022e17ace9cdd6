// tracer.h: the process that uses ptrace on the target's tree, for the recorder.
//
// It stops each process when it is born, calls exec or loads a library, so that the recorder can
// put probes in place before new code runs; and it captures the hits of sites that it has trapped.
// With gates it is attached only for those moments (gates.h); without, to every thread throughout.
// A trap with no tracer would kill its program. So this is a process of its own, which restores all
// code and lets go when the recorder's socket ends, for whatever reason, or on SIGTERM.
#pragma once
#include "source/probe/gates.h"
#include "target/process.h"

struct tracer_task {
    const pid_list *roots;
    bool is_launching;         // The one root is our own fork, waiting to call exec.
    bool holds_hits;           // So that the recorder can read their stacks.
    const struct gates *gates; // Or NULL.
};

// `task` is a `struct tracer_task`. See target/helper_process.h and channel.h.
void tracer_run(void *task, int socket);

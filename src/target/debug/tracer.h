// tracer.h: holds a launched program, with all its threads and descendants, under ptrace until one
// of them reaches a breakpoint. For one thread's use.
//
// Signals, job control and system calls behave as they would untraced.
#pragma once
#include "base/error.h"
#include "target/debug/breakpoints.h"
#include "target/debug/pulse.h"

enum tracer_news {
    TRACER_NOTHING, // The program ended, or the pulse said to stop.
    TRACER_EXEC,
    TRACER_BREAKPOINT,
};

struct traced_process {
    pid_t pid;
    struct breakpoints breakpoints;
    const struct traced_process *lender; // Whose memory it runs in, from vfork until exec.
};

struct traced_thread {
    pid_t tid;
    struct traced_process *process;
    bool is_stopped, is_job_stopped, is_in_vfork;
    int signal;                  // To deliver.
    uint64_t breakpoint_address; // Where it stands, if at one.
    enum tracer_news news;       // Not yet reported.
};

struct tracer {
    struct pulse *pulse;
    pid_t root;
    struct program_end end; // The root's.
    bool is_releasing;
    VECTOR(struct traced_thread *) threads;
    VECTOR(struct traced_process *) processes;
    VECTOR(pid_t) early; // New threads that stopped before their parents told of them.
};

// `pid` is a child that has not yet called exec.
MUST_CHECK struct error *tracer_init(struct tracer *tracer, struct pulse *pulse, pid_t pid);

// Releases whatever it still holds.
void tracer_deinit(struct tracer *tracer);

// Resumes all that is stopped, and waits for news. The thread is valid until the next call.
enum tracer_news tracer_wait(struct tracer *tracer, struct traced_thread **thread);

// Removes the breakpoints and lets every thread run free, except `kept`, which may be 0. That one
// stays stopped, and is the caller's from then on.
void tracer_release(struct tracer *tracer, pid_t kept);

// stop.h: why a thread under ptrace has stopped, and what keeps such stops from being noticed.
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum stop_kind {
    STOP_GONE,        // It has ended, or is ending.
    STOP_STEPPED,     // After a single step, or at a hardware breakpoint.
    STOP_BREAKPOINT,  // After a breakpoint instruction, which may be the program's own.
    STOP_HANDLER,     // A step that delivered a signal has reached the handler.
    STOP_SIGNAL,      // About to receive `signal`.
    STOP_JOB_CONTROL, // As by Ctrl-Z.
    STOP_SYSTEM_CALL,
    STOP_EVENT, // See `event`.
    STOP_NONE,  // A stop of our own that hid another, which will follow.
};

struct stop {
    enum stop_kind kind;
    int signal;    // To deliver on resuming, if the stop is not ours.
    int event;     // A PTRACE_EVENT_ value.
    bool is_fault; // The signal comes from the instruction itself.
};

// Reads a status from `waitpid`. It also undoes a side effect of tracing: some system calls fail
// with EINTR when woken by a stop, or by a signal that would have been ignored; those restart.
struct stop stop_examine(pid_t tid, int status);

// Makes a PTRACE_ request that resumes the thread.
void stop_resume(pid_t tid, int request, int signal);

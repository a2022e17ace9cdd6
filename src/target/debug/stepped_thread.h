// stepped_thread.h: moves one traced thread forward an instruction at a time, while the rest of its
// program runs free.
//
// A signal from elsewhere is no part of the thread's work, so its handler runs at full speed within
// a step. The handler of an instruction's own fault is stepped like any other code.
#pragma once
#include "target/debug/cpu_state.h"
#include "target/debug/pinning.h"
#include "target/debug/pulse.h"

enum step_result {
    STEP_DONE,
    STEP_FAULTED,     // The instruction had no effect, and the thread is at a handler's start.
    STEP_DIVERTED,    // A handler sent the thread elsewhere before the instruction ran.
    STEP_GONE,        // The thread ended.
    STEP_REPLACED,    // It called exec.
    STEP_ESCAPED,     // A handler left by a jump, so the thread's place is unknown.
    STEP_INTERRUPTED, // By the pulse.
};

struct stepped_thread {
    pid_t tid; // 0 once it is gone or released.
    struct pulse *pulse;
    struct cpu_state state;
    bool is_changed; // `state` is newer than the thread's own registers.
    int signal;      // To deliver.
    struct pinning pinning;
    pid_t child;
    struct program_end end; // The child's, if waiting reaped it.
};

// Takes over a thread that is stopped under ptrace. It is of `child`, or of a descendant.
void stepped_thread_init(struct stepped_thread *thread, struct pulse *pulse, pid_t child,
                         pid_t tid);

// Lets it run free.
void stepped_thread_deinit(struct stepped_thread *thread);

enum step_result stepped_thread_step(struct stepped_thread *thread, bool is_system_call);

// Runs at full speed until the thread is next at `address`. Returns false, having done nothing, on
// a machine without hardware breakpoints.
bool stepped_thread_run_to(struct stepped_thread *thread, uint64_t address, int64_t visits,
                           enum step_result *result);

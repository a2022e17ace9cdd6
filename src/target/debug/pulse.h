// pulse.h: lets one thread wait for programs, and still attend to other things several times a
// second: flushing, progress, time limits and the user's signals.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

enum { PULSE_PERIOD_MS = 50 };

enum pulse_order {
    PULSE_GO_ON,
    PULSE_LET_GO,  // Stop stepping, and let the program run to its end.
    PULSE_ABANDON, // Stop waiting for it too.
};

struct pulse {
    enum pulse_order (*beat)(void *context);
    void *context;
    enum pulse_order order; // The strongest so far.
    int64_t next_beat_ns;
    timer_t timer;
    bool has_timer;
};

// For the calling thread alone.
void pulse_init(struct pulse *pulse, enum pulse_order (*beat)(void *context), void *context);
void pulse_deinit(struct pulse *pulse);

// Beats if it is time to.
enum pulse_order pulse_check(struct pulse *pulse);

// Waits for one of this thread's own children or tracees; any, if `pid` is -1. Returns its id, 0
// after a beat's time without news, or -1 if there is none to wait for.
pid_t pulse_wait(struct pulse *pulse, pid_t pid, int *status);

// How a process ended. Zeroed is not yet.
struct program_end {
    bool has_ended;
    int signal; // That killed it; or 0.
    int exit_status;
};

// From the status that `pulse_wait` gave.
struct program_end program_end_from_status(int status);

// Waits for an untraced child's end, or until the order is to abandon it.
struct program_end pulse_wait_for_end(struct pulse *pulse, pid_t pid);

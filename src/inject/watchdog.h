// watchdog.h: tells when a run has hung or run away.
//
// It counts processor time, and time in which all of the run's threads slept. It never counts time
// spent waiting for a processor, so a busy machine turns no trial into a hang.
#pragma once
#include <stdint.h>
#include <sys/types.h>

struct expense {
    int64_t processor_ns, asleep_ns, resident_bytes, output_bytes;
};

// Zeroed only measures.
struct watchdog {
    struct expense used, limit;   // A limit of 0 is none.
    int64_t earlier_processor_ns; // Before the last restart.
    int64_t measured_ns;
    const char *complaint; // Once a limit is passed: which.
};

// Call it a few times a second, with the process at the head of the run.
void watchdog_measure(struct watchdog *watchdog, pid_t pid, int64_t output_bytes);

// Counts time from now, against new limits.
void watchdog_restart(struct watchdog *watchdog, pid_t pid, struct expense limit);

// Ample limits for a run that should cost `usual`. A timeout other than 0 replaces those on time.
struct expense watchdog_allow(struct expense usual, int64_t timeout_ns);

// The larger of each part.
struct expense expense_widen(struct expense left, struct expense right);

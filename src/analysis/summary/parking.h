// parking.h: tells the time that threads spent at work, or held up, from the time they were parked.
//
// A wait for a lock or a device always counts, as does a lone process's sleep while nothing runs.
// Any other wait is parked if its thread hardly does anything else; if it is a wait for work that
// several threads share, as in a pool; or if its thread mostly waits, for work or for data, while
// other threads are running.
#pragma once
#include "analysis/summary/inquiry.h"

// Each is a SITE_TALLY.
struct thread_time {
    struct map active, parked;
    struct map joining; // Waiting for a thread or a child to end.
};

// The threads whose role is among `roles`, in up to two periods.
struct thread_scope {
    unsigned roles;
    struct interval periods[2];
};

void thread_time_measure(struct thread_time *time, struct inquiry *inquiry,
                         const struct thread_scope *scope);
void thread_time_deinit(struct thread_time *time);

// Where hardly anything else happened in `elapsed_ns`, the waiting is the answer: it turns active.
void thread_time_unpark(struct thread_time *time, int64_t elapsed_ns);

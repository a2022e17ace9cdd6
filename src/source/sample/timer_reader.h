// timer_reader.h: fetches the samples that the timer library leaves in each process's memory.
// See preload/timer_table.h.
#pragma once
#include "source/sample/polled_tree.h"

struct timer_reader {
    struct session *session;
    struct polled_tree *tree;
    struct map processes; // From a process's number to how far it has been read.
    struct timer_sample *scratch;
    bool sees_kernel_time; // In every thread.

    int calls;          // A signalfd for TIMER_CALL_SIGNAL.
    struct map callers; // From a pid to when it last called.
};

MUST_CHECK struct error *timer_reader_init(struct timer_reader *reader, struct polled_tree *tree);
void timer_reader_deinit(struct timer_reader *reader);

// Writes the new samples of the thread's process, unless that was done at `tick_ns` already.
// Returns NULL, or why the process has no timers.
const char *timer_reader_read(struct timer_reader *reader, struct live_thread *thread,
                              int64_t tick_ns);

void timer_reader_end_tick(struct timer_reader *reader);

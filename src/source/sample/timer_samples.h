// timer_samples.h: from one of the timer library's samples to the recording's.
#pragma once
#include "preload/timer_table.h"
#include "source/sample/polled_tree.h"

// `own_pid` is the process's id in its own namespace. The copy of the stack follows `sample`.
void timer_sample_write(struct polled_tree *tree, struct live_process *process, pid_t own_pid,
                        const struct timer_sample *sample);

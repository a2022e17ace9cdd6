// parallel.h: independent jobs, spread over the processors that this process may use.
#pragma once
#include <stddef.h>

size_t parallel_processor_count(void);

// Calls `run` once for each job from 0 to `job_count` - 1, on at most `thread_limit` threads, of
// which the caller's is one. Jobs begin in order. Returns when all are done.
//
// If memory runs out in a job, no more begin, and when the rest have ended it runs out in the
// caller. So a job that others wait for must release them in a scoped clean-up.
void parallel_run(size_t job_count, size_t thread_limit, void (*run)(void *context, size_t job),
                  void *context);

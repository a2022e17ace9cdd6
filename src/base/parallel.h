// parallel.h: independent jobs, spread over the processors that this process may use.
#pragma once
#include <stddef.h>

size_t parallel_processor_count(void);

// Calls `run` once for each job from 0 to `job_count` - 1, on at most `thread_limit` threads, of
// which the caller's is one. Jobs begin in order. Returns when all are done.
void parallel_run(size_t job_count, size_t thread_limit, void (*run)(void *context, size_t job),
                  void *context);

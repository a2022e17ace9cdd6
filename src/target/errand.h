// errand.h: runs a function in a fork of ourselves, so that whatever befalls it, we live on.
//
// The fork ends with us, leaves no core file, and is the first to go if memory runs out.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

#include <signal.h>

struct errand {
    pid_t pid;
    int output;         // A pipe from it.
    struct buffer text; // What it has written so far.
};

enum errand_outcome {
    ERRAND_DONE,
    ERRAND_FAILED, // It exited or was killed before the function returned.
    ERRAND_LATE,
    ERRAND_INTERRUPTED,
};

// `run` may write text, without zero bytes, to `output`, and must flush it. Our other threads must
// hold no lock that it needs. `errand_deinit` is needed even after an error.
MUST_CHECK struct error *errand_start(struct errand *errand, void (*run)(void *context, int output),
                                      void *context);

// Waits until the deadline, or one of `signals`, which must be blocked and may be NULL. It may be
// called again after ERRAND_LATE.
enum errand_outcome errand_await(struct errand *errand, int64_t deadline_ns,
                                 const sigset_t *signals);

// Kills it if it still runs.
void errand_deinit(struct errand *errand);

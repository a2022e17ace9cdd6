// recording.h: what the commands that record share: the choice of target, and running the recorder.
#pragma once
#include "cli/command.h"
#include "model/trace.h"
#include "recorder/recorder.h"

// The choices of --sampler, in the order of `enum sampler_choice`.
extern const char *const recording_sampler_names[];

// Fills the request's target from the values of -p, each "PID[,PID...]", or else from the operands.
// `pids` holds the storage.
MUST_CHECK struct error *recording_choose_target(const word_list *pid_words,
                                                 const struct invocation *invocation,
                                                 pid_list *pids, struct record_request *request);

// Records into memory, leaving no file, and reads the result. `trace` must be zeroed.
MUST_CHECK struct error *recording_take(const struct record_request *request,
                                        const struct recorder_hooks *hooks, struct trace *trace);

// An `announce` hook that prints on standard error.
void recording_announce(const char *message);

// step_recorder.h: the lifetime of a `step` recording. A signal ends the stepping, and keeps the
// steps so far; the program is then waited for, until another signal.
#pragma once
#include "source/step/request.h"

// Runs the program once, with our terminal, and records the requested thread. `*path` is set if a
// file was written, even on failure, and the caller frees it.
MUST_CHECK struct error *step_recorder_run(const struct step_request *request, const char *pattern,
                                           void (*announce)(const char *message), char **path);

// closing.h: what `record` says once the recording is over.
#pragma once
#include "recorder/recorder.h"

// Prints on standard error what was lost and then, unless `is_quiet`, the summary. Nothing that
// goes wrong here ends the process, so the caller still gets to pass on the program's status.
// Signals must be blocked, as `recorder_hooks.leaves_signals_blocked` has them.
void closing_print(const struct recorder_result *result, bool is_quiet);

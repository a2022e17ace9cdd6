// front_process.h: keeps a SIGKILL from reaching the process that steps a program.
//
// A tracer that dies leaves its breakpoints and the trap flag behind, and they end the program. So
// the process that the user started only waits for a fork of itself, which does the work.
#pragma once
#include "base/error.h"

// Returns only in the fork, for which the death of the first process is a SIGTERM. The first passes
// on the signals that ask it to stop, and ends as the fork does. There must be no other thread.
MUST_CHECK struct error *front_process_start(void);

// guest.h: stands between CUPTI and the program's own profiler, such as torch.profiler or XLA's,
// so that it gets the trace that it would get alone. turns.h explains the scheme.
#pragma once
#include <stdbool.h>

// Redirects the program's calls of every function by which it could meet the agent. Returns false
// if some could not be.
bool guest_intercept(void);

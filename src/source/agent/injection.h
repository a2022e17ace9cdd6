// injection.h: has a launched program load the agents, and explains when it did not.
#pragma once
#include "source/agent/lane.h"

// Sets the program's variables. Fails if the agents' library is missing.
MUST_CHECK struct error *injection_prepare(struct intake *intake, const struct listener *listener);

// At the end: remarks on device libraries that the programs loaded with no word from their agent.
void injection_explain_absence(const struct intake *intake);

// statements.h: the summary's first and last lines.
#pragma once
#include "analysis/summary/summary.h"

// How long the trace is, and what it holds.
string_id state_overview(const struct summary *summary);

// What was lost or cut, and how it was sampled.
string_id state_quality(const struct summary *summary);

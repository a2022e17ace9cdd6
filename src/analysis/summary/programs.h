// programs.h: a SITE_TALLY's time, by program and by library.
#pragma once
#include "analysis/summary/finding_rule.h"
#include "analysis/summary/site_tally.h"

#define LEAST_PROGRAM_SHARE 0.02

// Counts the {programs} that have that much, and lists them: "cc1 92%, ld 5%".
struct evidence programs_measure_shares(const struct trace *trace, const struct map *tally);

// The {module} whose missing symbols hide most of the time.
struct evidence programs_measure_nameless(struct user_code *code, const struct map *tally);

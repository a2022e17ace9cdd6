// programs.h: what there is to say of a SITE_TALLY's programs and libraries. Each gives a sentence,
// or 0.
#pragma once
#include "analysis/summary/site_tally.h"

// "By program: cc1 92%, ld 5%.", if more than one has a part.
string_id programs_describe_shares(const struct trace *trace, const struct map *tally);

// Names the file whose missing symbols hide much of the time.
string_id programs_describe_nameless(struct user_code *code, const struct map *tally);

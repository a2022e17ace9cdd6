// hubs.h: where time is spread thin, the functions under which much of it gathers.
#pragma once
#include "analysis/summary/site_tally.h"

// "parse 31%, plan 12%": functions of the user's own that are costly with their callees, though no
// one callee accounts for that. Empty if there are none.
string_id hubs_describe(struct user_code *code, const struct map *tally);

// terms.h: a campaign's seed, model, size and shard: as given, as in the file that it resumes, or
// by default.
#pragma once
#include "inject/journal.h"

// `earlier` may be of no campaign. Fails if the request contradicts it.
MUST_CHECK struct error *terms_settle(const struct inject_request *request,
                                      const struct journal *earlier, struct record_campaign *terms);

// Adds what the clean runs showed. Fails if an earlier campaign's trials would not fit with it.
MUST_CHECK struct error *terms_complete(const struct reference *reference,
                                        const struct journal *earlier,
                                        struct record_campaign *terms);

bool terms_include(const struct record_campaign *terms, int64_t trial);

// How many trials fall to the shard.
int64_t terms_count_trials(const struct record_campaign *terms);

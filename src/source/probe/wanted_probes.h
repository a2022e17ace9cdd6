// wanted_probes.h: which probes the user asked to record, and telling of those that were not found.
#pragma once
#include "source/probe/hit_writer.h"
#include "tapset/span_rule.h"

struct wanted_probes {
    VECTOR(struct span_rule) rules;
    VECTOR(const char *) patterns; // Those of `--probe`; with none, those in the rules.
};

// The caller deinitialises even on failure.
MUST_CHECK struct error *wanted_probes_init(struct wanted_probes *wanted,
                                            const struct record_request *request);
void wanted_probes_deinit(struct wanted_probes *wanted);

static inline struct word_span wanted_probes_patterns(const struct wanted_probes *wanted)
{
    return (struct word_span){wanted->patterns.items, wanted->patterns.count};
}

// While libraries may still come.
void wanted_probes_announce_misses(const struct session *session, const struct catalog *catalog);

// At the end, into the recording.
void wanted_probes_remark_misses(const struct wanted_probes *wanted, struct writer *writer,
                                 const struct catalog *catalog, const probe_site_list *sites);

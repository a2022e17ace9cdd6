// wishes.h: which probes the user asked to record, and telling of those that were not found.
#pragma once
#include "source/probe/hit_writer.h"
#include "tapset/span_rule.h"

struct probe_wishes {
    VECTOR(struct span_rule) rules;
    VECTOR(const char *) patterns; // Those of `--probe`; with none, those in the rules.
};

// The caller deinitialises even on failure.
MUST_CHECK struct error *probe_wishes_init(struct probe_wishes *wishes,
                                           const struct record_request *request);
void probe_wishes_deinit(struct probe_wishes *wishes);

static inline struct word_span probe_wishes_patterns(const struct probe_wishes *wishes)
{
    return (struct word_span){wishes->patterns.items, wishes->patterns.count};
}

// While libraries may still come.
void probe_wishes_announce_misses(const struct session *session, const struct catalog *catalog);

// At the end, into the recording.
void probe_wishes_remark_misses(const struct probe_wishes *wishes, struct writer *writer,
                                const struct catalog *catalog, const probe_site_list *sites);

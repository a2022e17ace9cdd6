// catalog.h: gives a probe's site its names and its arguments, from tapsets and what is built in.
#pragma once
#include "binary/probe_notes.h"
#include "source/probe/site_plan.h"
#include "source/source.h"
#include "tapset/tapset.h"

struct catalog {
    struct tapset given, known;
    struct word_span patterns;
    bool *pattern_has_matched;
    struct string_pool names;    // Of every probe seen, to suggest near ones.
    struct string_pool problems; // Each once, in order of discovery.
};

// A site is recorded once under each of its names: two aliases may pick different hits of it.
struct site_name {
    const char *name;
    struct formula formula;
    int64_t number; // In the recording; 0 until it is first hit.
};

// Its strings last as long as the catalog.
struct probe_site {
    const char *probe; // `provider:name`
    struct site_plan plan;
    VECTOR(struct site_name) names;
};

// Each of `tapsets` is a file or a folder of them, and each definition is NAME=VALUE. With no
// pattern, every alias is wanted. Patterns must outlive the catalog, which the caller deinitialises
// even on failure.
MUST_CHECK struct error *catalog_init(struct catalog *catalog, struct word_span tapsets,
                                      struct word_span definitions, struct word_span patterns);
void catalog_deinit(struct catalog *catalog);

// Returns false, and leaves nothing to free, if no pattern selects the site.
bool catalog_select(struct catalog *catalog, const char *path, const struct probe_note *note,
                    struct symbols *symbols, struct probe_site *site);
void probe_site_deinit(struct probe_site *site);

// The same for an alias by itself, as if its probe had every operand.
bool catalog_select_alias(struct catalog *catalog, const struct binding *binding,
                          struct probe_site *site);

// Appends a sentence that says that a pattern matches nothing, and what comes near.
void catalog_describe_miss(const struct catalog *catalog, const char *pattern, struct buffer *out);

// summary.h: what the parts of the summary share as each adds its findings.
#pragma once
#include "analysis/device/device_use.h"
#include "analysis/device/idle_gaps.h"
#include "analysis/durations.h"
#include "analysis/host/thread_roles.h"
#include "analysis/summary/site_tally.h"
#include "base/units.h"

struct summary {
    const struct trace *trace;
    struct findings *findings;
    struct host_activity host;
    struct site_finder finder;
    int64_t run_ns; // The selected time.

    // Set by `summarize_devices`, over all devices that were used.
    size_t device_count;
    struct device_use use;
    struct interval device_period; // From the first operation or unseen time to the last.
    idle_gap_list gaps;            // By device, then time.
    struct map idle_tally;         // A SITE_TALLY.

    uint8_t *thread_roles; // Set by `summarize_threads`.

    struct finding_section advice;
};

// In the order in which they run.
void summarize_devices(struct summary *summary);
void summarize_threads(struct summary *summary);
void summarize_spans(struct summary *summary);
void advise_on_devices(struct summary *summary);
void advise_on_host(struct summary *summary);

// Adds a section, which stays in place until the next is added.
__attribute__((format(printf, 3, 4), returns_nonnull)) struct finding_section *
summary_add_section(struct summary *summary, int64_t cost_ns, const char *heading, ...);

// Adds a sentence, unless it is empty, to the note of the last section.
void summary_add_note(struct summary *summary, string_id sentence);

// Adds `advice`, with this sentence.
__attribute__((format(printf, 3, 4))) void
summary_advise(struct summary *summary, struct finding advice, const char *sentence, ...);

// "1.20 s", or "1,200 samples" in a trace with no durations.
struct figure summary_amount(const struct summary *summary, int64_t time_ns);

// The site of a calling context; empty where it would name only the runtime's own call.
stack_id summary_launch_site(struct summary *summary, stack_id stack);

// The costliest site of a tally; zeroed if it is empty.
struct site summary_top_site(struct summary *summary, const struct map *tally);

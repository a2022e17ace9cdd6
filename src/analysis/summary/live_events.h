// live_events.h: a live summary's lists of spans and probes. For live_summary.c.
#pragma once
#include "analysis/summary/live_summary.h"

// The program's own ranges, and pairs of probes, by the share of the window that they cover.
void live_summary_add_spans(struct live_summary *live, size_t row_limit);
void live_summary_add_probes(struct live_summary *live, size_t row_limit);

// Takes the section, unless it is empty, with its `row_limit` largest shares in order.
void live_summary_add_section(struct live_summary *live, struct finding_section section,
                              size_t row_limit);

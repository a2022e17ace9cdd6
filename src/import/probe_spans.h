// probe_spans.h: pairs the hits of static probes into spans.
#pragma once
#include "import/importer.h"

// Applies the automatic pairs, the trace's recorded rules and the user's, before `trace_finish`.
MUST_CHECK struct error *probe_spans_pair(struct trace *trace,
                                          const struct import_options *options);

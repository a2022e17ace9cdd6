// probe_spans.h: pairs the hits of static probes into spans.
#pragma once
#include "import/importer.h"

// Applies the recorded rules and the user's, before `trace_finish`. The automatic pairs are among
// those recorded, since only the recorder knows of a closing probe that was watched and never hit.
MUST_CHECK struct error *probe_spans_pair(struct trace *trace,
                                          const struct import_options *options);

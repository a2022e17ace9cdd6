// probe_spans.h: pairs the hits of static probes into spans.
#pragma once
#include "base/error.h"
#include "model/trace.h"

// Keeps a rule of the user's for the pass, or says what is wrong with it.
MUST_CHECK struct error *probe_spans_add_rule(struct trace *trace, const char *text);

// Applies the recorded rules and the user's. The automatic pairs are among those recorded, since
// only the recorder knows of a closing probe that was watched and never hit.
void probe_spans_pair(struct trace *trace);

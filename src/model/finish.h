// finish.h: the passes that turn an importer's rows into a finished trace.
#pragma once
#include "model/trace.h"

// Sets aside and counts rows with impossible times (`skipped_events`), sorts every table, closes
// unclosed spans, links operations to their launches, gives calls and operations their calling
// contexts, resolves waits and reports clock skew. The order of the rows beforehand does not
// change the result.
void trace_finish(struct trace *trace);

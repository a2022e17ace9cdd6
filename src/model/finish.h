// finish.h: keeps a finished trace's ranges of rows true.
#pragma once
#include "model/trace.h"

// Sets each thread's and each device's ranges of rows, after rows are removed from sorted tables.
void trace_index_rows(struct trace *trace);

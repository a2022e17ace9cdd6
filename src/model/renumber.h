// renumber.h: moves the rows of a finished trace, and keeps every reference to them right.
#pragma once
#include "model/schema.h"

// Row `i` becomes row `numbers[i]`, and the numbers leave no gap. Of rows that get the same number,
// the first stays. Ranges of rows are left for `trace_index_rows`.
void trace_renumber(struct trace *trace, table_id table, const uint32_t *numbers);

// After lanes were joined: sorts their rows by lane and start again. Equals keep their order.
void trace_restore_order(struct trace *trace);

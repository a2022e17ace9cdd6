// table_copy.h: moves cells from a table of one trace to a table of another.
#pragma once
#include "analysis/table.h"
#include "model/translation.h"

struct cell translate_cell(struct translation *ids, struct cell cell);

// Adds the warning unless the table has it already.
void table_warn_once(struct table *table, string_id warning);

// Appends the rows and the warnings of a table that has the same columns.
void table_append(struct table *into, const struct table *from, struct translation *ids);

// summary_view.h: the findings behind a table of the summary, from which its text is laid out.
#pragma once
#include "analysis/summary/findings.h"
#include "analysis/table.h"

// Collects the findings on the table's trace, and attaches them to the table.
const struct findings *summary_attach_findings(struct table *table);

// NULL for any other table.
const struct findings *summary_findings(const struct table *table);

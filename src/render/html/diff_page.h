// diff_page.h: what changed between two runs, as one self-contained page.
#pragma once
#include "analysis/diff/diff_totals.h"
#include "base/outfile.h"

struct diff_page {
    const char *before_name, *after_name;
    // Tables of changes, each named after its view, as `diff_finish` makes them.
    // The page ranks the rows of the first, and draws each that has a `stack` column as a flame
    // graph. All belong to one trace.
    const struct table *tables;
    const struct diff_totals *totals; // One for each table.
    size_t table_count;               // At least 1.
};

// Write errors are left for `outfile_commit` to report.
MUST_CHECK struct error *diff_page_write(const struct diff_page *diff, struct outfile *out);

// coverage.h: which ranks and times each file of a set turned out to hold, and what follows for the
// set: that a file only repeats others, or that its folders are several runs and not one job.
#pragma once
#include "import/file_set.h"

// One rank of one file.
struct coverage {
    size_t member;
    struct interval time; // Since 1970, if the file says.
    int64_t pid;
    size_t row_count; // Of the whole file.
    int32_t rank;
    bool shares_file; // With other ranks.
    bool uses_device;
};

typedef VECTOR(struct coverage) coverage_list;

// Fails, and lists the folders, if the file is of another run than one in a neighbouring folder.
MUST_CHECK struct error *coverage_add(coverage_list *known, const struct file_set *files,
                                      size_t member, const struct trace *trace);

// Skips each file that holds nothing but what others do. Returns whether there was any.
bool coverage_skip_repeats(const coverage_list *known, struct file_set *files);

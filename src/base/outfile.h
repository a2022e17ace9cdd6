// outfile.h: an output file that appears whole or not at all.
//
// It follows the rules of destination.h, and `outfile_commit` gives it its name. "-" is standard
// output.
#pragma once
#include "base/audience.h"
#include "base/destination.h"

#include <stdio.h>

struct outfile {
    FILE *stream;
    char *path;
    char *temporary_path; // NULL when writing in place.
};

// `audience` is that of whatever the file is made from.
MUST_CHECK struct error *outfile_init(struct outfile *out, const char *path, struct file_kind kind,
                                      struct audience audience);

// Reports any write that failed, so that writers need not check each one.
MUST_CHECK struct error *outfile_commit(struct outfile *out);

// Removes the temporary file unless it was committed.
void outfile_deinit(struct outfile *out);

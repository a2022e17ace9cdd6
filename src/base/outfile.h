// outfile.h: an output file that appears whole or not at all.
//
// It is written under a temporary name and renamed by `outfile_commit`. "-" is standard output;
// that, a pipe and a device are written in place.
#pragma once
#include "base/error.h"

#include <stdio.h>

struct outfile {
    FILE *stream;
    char *path;
    char *temporary_path; // NULL when writing in place.
};

MUST_CHECK struct error *outfile_init(struct outfile *out, const char *path);

// Reports any write that failed, so that writers need not check each one.
MUST_CHECK struct error *outfile_commit(struct outfile *out);

// Removes the temporary file unless it was committed.
void outfile_deinit(struct outfile *out);

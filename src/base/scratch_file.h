// scratch_file.h: a private temporary file, for libraries and parts that can only work on a path.
#pragma once
#include "base/error.h"

struct scratch_file {
    char *path;
    int descriptor; // Open for reading and writing, if there is a path.
};

// Makes an empty file in $TMPDIR, or /tmp, that only its owner can read.
MUST_CHECK struct error *scratch_file_init(struct scratch_file *file);

// Removes it.
void scratch_file_deinit(struct scratch_file *file);

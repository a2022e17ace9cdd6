// scratch.h: the folder and the standard streams of one run. They last as long as this struct.
#pragma once
#include "inject/mirror.h"
#include "target/debug/spawn.h"

struct scratch {
    char *top, *files, *current;
    char *stdout_path, *stderr_path;
    struct spawn_place isolation;
};

// Where runs' folders are made.
const char *scratch_parent(void);

// A new, private folder's real path, which the caller frees; or NULL with `errno` set.
char *scratch_make_folder(const char *parent);

// With all that is in it. It follows no link, so the user's own files are never reached.
void scratch_remove_folder(const char *path);

// Standard input will be the file `input_path`.
MUST_CHECK struct error *scratch_init(struct scratch *scratch, const struct mirror *mirror,
                                      const char *input_path);
void scratch_deinit(struct scratch *scratch);

// Makes a folder for the run's temporary files, and has TMPDIR name it.
MUST_CHECK struct error *scratch_redirect_temporary(struct scratch *scratch);

// How much the run has written to its standard output and error.
int64_t scratch_output_bytes(const struct scratch *scratch);

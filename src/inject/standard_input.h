// standard_input.h: our standard input, as a file that every run can read from the same place.
#pragma once
#include "base/scratch_file.h"
#include "inject/run.h"

// Sets the bench's input. It is read to its end into `copy`; a terminal gives nothing. `*note` is
// set if the user should be told something.
MUST_CHECK struct error *standard_input_prepare(struct bench *bench, struct scratch_file *copy,
                                                const char **note);

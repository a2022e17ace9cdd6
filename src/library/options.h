// options.h: reads the options of a program that was built with any release's header.
#pragma once
#include "base/error.h"

#include <lanewise/lanewise.h>

// That of release 1.0. Later fields start here, and never in its padding, which a caller need not
// have cleared.
enum { FIRST_OPTIONS_BYTES = 80 };

// Fills `out`, which is this release's struct and `size` bytes long. Fields that `given` lacks, or
// all if it is NULL, are 0. It fails if a field that `out` lacks is set.
MUST_CHECK struct error *options_read(const struct lanewise_options *given, void *out, size_t size);

// gzip_output.h: compresses an output file as it is written.
#pragma once
#include "base/outfile.h"

// From now on, what is written to `out->stream` reaches the file in gzip's format. Committing the
// file ends the compressed stream, and reports its failures.
MUST_CHECK struct error *gzip_output_begin(struct outfile *out);

// forms.h: the two forms in which people keep gdbpmp's results.
//
// In both, gdb's number for a thread becomes its `key`, from which `pmp` prints it again.
#pragma once
#include "import/importer.h"

// The file that `gdbpmp -o` saves.
MUST_CHECK struct error *gdbpmp_read_saved(struct input *input, struct trace *trace);

// The tree that gdbpmp, uwpmp and `lanewise pmp` print.
bool gdbpmp_is_printed(const uint8_t *head, size_t size);
MUST_CHECK struct error *
gdbpmp_read_printed(struct input *input, const struct import_options *options, struct trace *trace);

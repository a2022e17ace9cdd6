// definitions.h: the strings, processes, threads and stacks that other records refer to by number.
#pragma once
#include "import/recording/replay.h"

struct definitions *definitions_new(void);
void definitions_free(struct definitions *definitions);

// Passes over a batch of any other type.
void definitions_read(struct replay *replay, struct batch *batch);

// Once all are read: symbols may come long after the stacks that use them.
void definitions_finish(struct replay *replay);

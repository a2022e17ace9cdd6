// activities.h: turns CUPTI's activity records into the recording's. They come in no order, and on
// any thread; whatever has to be joined is joined when the recording is read.
#pragma once
#include "cuda/cupti.h"

// With `is_forced`, work that has no times is taken to be unfinished.
void activities_send(struct agent_thread *thread, const void *record, bool is_forced);

// Frees what the record owns.
void activities_release(void *record);

// completion.h: sends a command's times when it ends, and readings of its device's clock.
#pragma once
#include "opencl/layer.h"

// `start` and `end` are those of the call that made the event. Takes no reference to the event, so
// the program sees the count that it expects. Call it outside `agent_enter`.
void completion_await(cl_event event, int64_t correlation, int64_t device, int64_t start,
                      int64_t end);

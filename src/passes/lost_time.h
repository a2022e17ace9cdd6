// lost_time.h: the device time in which lost kernels may have run.
#pragma once
#include "model/trace.h"

// Adds unseen time for the calls that have SPAN_LOST_ITS_WORK, and keeps `device_spans` sorted.
void lost_time_add(struct trace *trace);

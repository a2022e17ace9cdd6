// lost_work.h: the launches whose kernels the trace lacks, and the device time that they may hide.
#pragma once
#include "model/finish_passes.h"

// Sets SPAN_LOST_ITS_WORK, and the facts `launches_without_ops` and `launches_past_end`, and adds
// unseen time. Operations must be linked to their launches.
void lost_work_find(struct trace *trace, const struct call_index *calls);

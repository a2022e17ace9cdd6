// critical_path.h: the chain of host work, launches, operations and waits that ends last.
#pragma once
#include "model/trace.h"

// Appends one path for each rank. A path's segments are in time order and leave no gap, other than
// the time that a selection left out, and in a launcher's the time of its ranks. Where the
// selection kept a path of its own, that is the one.
void critical_path_find(const struct trace *trace, segment_list *path);

// "host", "device", "latency" or "unseen".
const char *segment_kind_name(enum segment_kind kind);

// An operation's name, the cause of a latency, a thread's name, or words for unseen time.
string_id segment_name(const struct trace *trace, const struct segment *segment);

// unseen_path.h: takes from a critical path the time in which a device of its rank was unseen.
//
// The walk finds no operation there, and stays on the host. But the host may well have been
// waiting for work that is missing, so nobody is charged. The time between a rank's profiling
// windows is no part of the run, and is left out altogether.
#pragma once
#include "analysis/path/critical_path.h"

// Splits the segments from `first` on.
void unseen_path_mark(const struct trace *trace, segment_list *path, size_t first);

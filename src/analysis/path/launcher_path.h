// launcher_path.h: keeps of the path of a job's launcher only what comes before and after the
// ranks'. Meanwhile it merely waits for them.
#pragma once
#include "analysis/path/critical_path.h"

// Trims the segments from `first` on that have no rank, if others have one.
void launcher_path_trim(segment_list *path, size_t first);

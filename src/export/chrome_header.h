// chrome_header.h: the members of a Chrome export that come before its events.
#pragma once
#include "base/buffer.h"
#include "export/timeline/timeline.h"

// Opens the top-level object and appends those members, each followed by a comma. Returns the time
// in the trace that the events' `ts` must count from.
int64_t chrome_header_append(struct buffer *out, const struct timeline *timeline);

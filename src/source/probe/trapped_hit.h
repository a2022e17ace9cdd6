// trapped_hit.h: captures a hit from a thread that is stopped at its probe.
#pragma once
#include "base/machine.h"
#include "source/probe/site_plan.h"

// Appends the header, with its `unread` filled in, and all that follows it.
void trapped_hit_append(struct buffer *out, struct hit_header header, const struct site_plan *plan,
                        const struct registers *registers);

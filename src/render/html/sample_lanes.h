// sample_lanes.h: threads' states, their sampled stacks and their executed instructions, as slices.
#pragma once
#include "render/html/lanes.h"

// A frame that stays on the stack from one sample to the next makes one slice. The threads' lanes
// must have been added.
void sample_lanes_fill(struct lanes *lanes);

// occupancy.h: how well a kernel's shape fills an NVIDIA GPU, defined as PyTorch's profiler does.
#pragma once
#include "model/trace.h"

// Gives warps per multiprocessor and occupancy to the kernels of every device whose properties
// have a compute capability. For an architecture that is not known here, occupancy stays unknown.
void occupancy_estimate(struct trace *trace);

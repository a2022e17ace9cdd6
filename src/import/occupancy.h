// occupancy.h: how well a kernel's shape fills an NVIDIA GPU, defined as PyTorch's profiler does.
#pragma once
#include "model/trace.h"

// 0 is unknown.
struct multiprocessor_limits {
    int64_t count, compute_major, compute_minor;
    int64_t threads, registers, shared_memory_bytes; // Of each.
};

// The blocks that one multiprocessor can hold at once; 0 if that is unknown.
int64_t occupancy_resident_blocks(const struct multiprocessor_limits *limits,
                                  const struct kernel_shape *shape);

// Gives warps per multiprocessor and occupancy to the kernels of every device whose properties
// have a compute capability. For an architecture that is not known here, occupancy stays unknown.
void occupancy_estimate(struct trace *trace);

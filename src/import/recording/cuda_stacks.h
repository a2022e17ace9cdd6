// cuda_stacks.h: ends the stacks of CUDA calls at the call that the program made.
//
// They were taken in a callback, below the runtime, the driver and CUPTI. Those frames say nothing,
// and would keep equal launches apart. So would the host function that nvcc makes for a kernel,
// which has the kernel's name and source line, and would pass for the user's launch site.
#pragma once
#include "model/trace.h"

// Before `trace_finish`. Other stacks are left as they are.
void cuda_stacks_trim(struct trace *trace);

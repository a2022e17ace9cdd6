// backward_callers.h: puts the work of PyTorch's autograd threads under the code that asked for it.
//
// A call of `backward` or `grad` hands a device's gradients to a thread of PyTorch's own, and
// waits. That thread's stacks hold nothing of the user's. Here their roots give way to the stack of
// the waiting caller, wherever just one thread of the process was last seen in such a call: as it
// launched the first gradient, or as the sampler found it asleep.
#pragma once
#include "model/trace.h"

// Once the calls and the activities are there, and before the calls are given their contexts.
void backward_callers_join(struct trace *trace);

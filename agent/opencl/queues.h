// queues.h: command queues. Each is made with profiling, which is hidden from a program that did
// not ask for it.
#pragma once
#include "opencl/layer.h"

struct queue_numbers {
    int64_t stream, device;
};

// The queue must be valid. Call it outside `agent_enter`.
struct queue_numbers queue_numbers(cl_command_queue queue);

// devices.h: numbers OpenCL devices, and describes them to the recorder.
#pragma once
#include "opencl/layer.h"

// The number in the device's record, which is sent at the first call. A part of a device counts as
// the whole. Call it outside `agent_enter`.
int64_t device_number(cl_device_id device);

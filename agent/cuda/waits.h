// waits.h: says what a call waited for, or which event it recorded, from its parameters.
//
// CUPTI has records for this, but it writes one for every poll too, and in CUDA 12.8 and 12.9 they
// make it time each event on the device, which can make streams wait for one another.
#pragma once
#include "cuda/api_table.h"
#include "cuda/cupti_abi.h"

// On the way out of a call that has succeeded. Not between `agent_enter` and `agent_leave`.
void waits_send(struct api_function function, const struct cupti_call *call);

// places.h: CUDA's devices, contexts and streams, as records number them. For any thread.
#pragma once
#include "cuda/cupti.h"

// Sends its name and properties, the first time.
void places_add_device(struct agent_thread *thread, const struct cupti_device *device);
bool places_have_device(void);

void places_add_context(uint32_t context, uint32_t device);

// -1 if the context is unknown.
int64_t places_device_of(uint32_t context);

// The stream's number, which is announced the first time. It is CUPTI's own, unless another
// context has that already.
int64_t places_stream(struct agent_thread *thread, struct cupti_place place);

// For records that name no device, and whose context may be an event's and not the stream's.
// -1 if it cannot be told.
int64_t places_find_stream(struct agent_thread *thread, uint32_t context, uint32_t stream);

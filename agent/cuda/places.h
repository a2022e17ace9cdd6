// places.h: CUDA's devices and streams, as records number them. For any thread.
#pragma once
#include "cuda/cupti.h"

// Sends its name and properties, the first time.
void places_add_device(struct agent_thread *thread, const struct cupti_device *device);
bool places_have_device(void);

// The stream's number, which is announced the first time. It is CUPTI's own, unless another
// context has that already.
int64_t places_stream(struct agent_thread *thread, struct cupti_place place);

// The rest asks CUPTI, so it is not for use between `agent_enter` and `agent_leave`.

// Remembers a new stream's handle, for waits and for NVTX. NULL is the context's default stream.
void places_add_stream(void *context, void *handle);

// The number of the stream that a call in this context means by the handle; -1 if it is unknown.
int64_t places_find_stream(void *context, void *handle, bool is_per_thread);

// python.h: the Python frames of the calling thread, merged with its native ones.
//
// A thread's own frames do not change while it is in our code, so no GIL is needed.
#pragma once
#include "core/agent.h"
#include "core/native_stack.h"

// Call it once, before any stack is wanted.
void python_find_interpreter(void);

// Returns the definition of the merged stack; or 0 if the thread runs no Python that we can read.
uint32_t python_define_stack(struct agent_thread *thread, const struct native_stack *native);

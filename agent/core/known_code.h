// known_code.h: tells the recorder which files a stack runs through, so that it can name the frames
// even if the process has ended, or unloaded a library, by the time that it looks.
#pragma once
#include "core/agent.h"

// Sends the mappings of those addresses that this thread has not yet told of.
void known_code_send(struct agent_thread *thread, const uint64_t *addresses, size_t count);

// After a library was unloaded.
void known_code_forget(struct agent_thread *thread);

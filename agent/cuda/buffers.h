// buffers.h: lends CUPTI the memory for its activity records, and reads it when it comes back.
//
// While the agent is not tracing, the memory is a guest's (see turns.h). A buffer always goes back
// to whoever lent it.
#pragma once
#include "cuda/cupti.h"

// Each returns CUPTI's result.
int buffers_register(void);
int buffers_register_guest(cupti_buffer_request *request, cupti_buffer_return *give_back);

// Whether CUPTI still has a buffer that a guest lent.
bool buffers_are_held_for_guest(void);

// Has CUPTI give back every buffer, even those with unfinished work in them.
void buffers_recall_all(void);

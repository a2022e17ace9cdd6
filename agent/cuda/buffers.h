// buffers.h: lends CUPTI the memory for its activity records, and reads it when it comes back.
#pragma once

// Returns CUPTI's result.
int buffers_register(void);

// Has CUPTI give back every buffer, even those with unfinished work in them. For the very end.
void buffers_recall_all(void);

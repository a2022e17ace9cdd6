// connection.h: this process's end of its channel to the recorder. See recording/channel.h.
#pragma once
#include "recording/channel.h"

// Set before `connection_open` first returns a channel.
extern bool connection_uses_ticks;

// Connects at the first call. Returns NULL if there is no recorder.
struct channel *connection_open(void);

// In the child of a fork: lets go of the parent's channel, so that the next use opens another.
void connection_forget(void);

// Returns NULL, at once, if no block is free.
struct channel_block *connection_take_block(struct channel *channel);

void connection_count_drop(struct channel *channel);

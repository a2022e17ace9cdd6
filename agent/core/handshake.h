// handshake.h: makes this program's channel and hands it to the recorder. This is the only time
// that the transport makes system calls. See recording/channel_address.h.
#pragma once
#include "recording/channel.h"

// Returns NULL if there is no recorder, or no safe way to it. For one thread at a time.
struct channel *handshake_make_channel(bool *uses_ticks);

// lifeline.h: lets agents see that the recorder was killed, with no system call of theirs.
//
// Each channel's `lifeline` is a robust futex that the recorder holds, so the kernel marks it when
// the recorder's thread ends. The kernel finds them by a list whose entries lie a fixed distance
// before the futexes. A program can write anywhere in its channel, so each entry is in a private
// page that is mapped just before it.
#pragma once
#include "recording/channel.h"

#include <linux/futex.h>

struct lifelines {
    struct robust_list_head list;
    struct robust_list_head *original; // The C library's, which nothing of ours uses.
};

// For the calling thread. It must not move afterwards.
void lifelines_init(struct lifelines *lifelines);
void lifelines_deinit(struct lifelines *lifelines);

// Maps a channel, and holds its lifeline. Returns NULL on failure.
struct channel *lifelines_map(struct lifelines *lifelines, int memory);
void lifelines_unmap(struct lifelines *lifelines, struct channel *channel);

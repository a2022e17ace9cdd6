// wake_delays.h: finds how long a woken thread waited for a processor, which perf events do not
// say.
//
// They report when a thread leaves a processor and when it next has one, but not the wake-up in
// between. The scheduler's total of waiting covers both such delays and the waits after being
// pre-empted, which the events do show. What is left over is shared among the sleeps that ended
// since the total was last read, and taken from their ends.
//
// Example: the total has grown by 5 ms. The thread was pre-empted for 1 ms, and woke twice. So the
// last 2 ms of each sleep were a wait for a processor.
#pragma once
#include "base/vector.h"
#include "recording/records.h"

#include <stdbool.h>

struct switch_point {
    int64_t time_ns;
    enum recorded_state state;
    int64_t delay_ns; // For which it had been woken, if it was asleep before.
};

// One thread's. Zeroed is empty.
struct wake_delays {
    VECTOR(struct switch_point) held; // Not yet written. The caller empties it after sharing.
    struct switch_point last;         // The newest that was added.
    int64_t owed_ns;                  // Of the total, and not yet placed.
    int64_t seen_asleep_ns;           // It cannot have woken before this.
};

void wake_delays_add(struct wake_delays *delays, enum recorded_state state, int64_t time_ns);

// Sets each held point's `delay_ns`, given how much the total has grown.
void wake_delays_share(struct wake_delays *delays, int64_t waited_ns);

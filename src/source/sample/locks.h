// locks.h: tells a wait for a lock from other sleeps, and finds the lock's holder.
#pragma once
#include "capture/capture.h"
#include "target/thread_state.h"

struct lock_sighting {
    enum recorded_lock kind;
    uint64_t address;
};

struct lock_sighting lock_recognize(struct capture *capture, struct live_thread *waiter,
                                    const struct thread_sleep *sleep);

// Returns NULL unless the lock names a live thread as its holder now.
const struct live_thread *lock_find_owner(struct capture *capture, struct live_thread *waiter,
                                          struct lock_sighting lock);

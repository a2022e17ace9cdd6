// locks.h: the `threading.Lock` or `RLock` on which a thread sleeps, and an RLock's holder.
//
// The thread sleeps on a semaphore. In older versions the lock's object points to that, and the
// call that takes the lock leaves the object's address on the native stack. In newer ones the
// semaphore is on that stack, just after the address of the mutex within the object. Either way an
// object is believed only if it leads to this semaphore and its type has the right name.
#pragma once
#include "capture/python/process.h"

struct python_lock {
    uint64_t object; // 0 if there is none.
    bool is_reentrant;
};

struct python_lock python_lock_find(struct python_process *process, uint64_t semaphore,
                                    uint64_t stack_pointer);

// NULL unless a live thread holds the RLock. A plain Lock does not record its holder.
const struct live_thread *python_lock_find_holder(struct capture *capture,
                                                  struct live_thread *waiter, uint64_t object);

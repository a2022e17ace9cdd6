#include "source/sample/locks.h"

#include "capture/python/locks.h"

#include <linux/futex.h>
#include <sys/syscall.h>

// What a glibc lock holds while it has waiters.
enum { CONTENDED = 2, MAX_MUTEX_KIND = 0x3ff };

// The start of glibc's pthread_mutex_t. Its internal locks, such as malloc's, are only the first
// word, so the rest must look right before it is believed.
struct glibc_mutex {
    uint32_t word, recursion;
    pid_t owner;
    uint32_t users, kind;
};

const struct live_thread *lock_find_owner(struct capture *capture, struct live_thread *waiter,
                                          struct lock_sighting lock)
{
    if (lock.kind == RECORDED_GIL)
        return python_process_find_gil_holder(capture, waiter, lock.address);
    if (lock.kind == RECORDED_PYTHON_RLOCK)
        return python_lock_find_holder(capture, waiter, lock.address);
    struct glibc_mutex mutex;
    if (process_read_memory(waiter->tid, lock.address, &mutex, sizeof mutex) != sizeof mutex ||
        !mutex.word || !mutex.users || mutex.kind > MAX_MUTEX_KIND)
        return NULL;
    const struct live_thread *owner = census_find_thread(&capture->census, mutex.owner);
    return owner && !owner->ended_ns ? owner : NULL;
}

static struct lock_sighting recognize_python_lock(struct python_process *python,
                                                  const struct thread_sleep *sleep)
{
    struct python_lock lock = python_lock_find(python, sleep->arguments[0],
                                               sleep->registers.values[REGISTER_STACK_POINTER]);
    if (!lock.object)
        return (struct lock_sighting){RECORDED_NO_LOCK};
    return (struct lock_sighting){lock.is_reentrant ? RECORDED_PYTHON_RLOCK : RECORDED_PYTHON_LOCK,
                                  lock.object};
}

struct lock_sighting lock_recognize(struct capture *capture, struct live_thread *waiter,
                                    const struct thread_sleep *sleep)
{
    struct lock_sighting mutex = {RECORDED_MUTEX, sleep->arguments[0]}, none = {RECORDED_NO_LOCK};
    int command = (int)sleep->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)sleep->arguments[2];
    if (sleep->syscall != SYS_futex)
        return none;
    struct python_process *python = python_process_find(capture, waiter);
    uint64_t gil = python ? python_process_find_gil(python, mutex.address) : 0;
    if (gil)
        return (struct lock_sighting){RECORDED_GIL, gil};
    if (command == FUTEX_LOCK_PI || (command == FUTEX_WAIT && expected == CONTENDED))
        return mutex;
    if (python && command == FUTEX_WAIT_BITSET && !expected) // As on a semaphore.
        return recognize_python_lock(python, sleep);
    // Timed and robust mutexes wait as condition variables and semaphores do.
    bool may_be_mutex = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
                        (expected == CONTENDED || (expected & FUTEX_WAITERS));
    return may_be_mutex && lock_find_owner(capture, waiter, mutex) ? mutex : none;
}

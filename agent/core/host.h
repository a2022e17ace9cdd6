// host.h: what keeps an agent from being noticed by the program that it runs in.
#pragma once
#include <errno.h>
#include <pthread.h>
#include <sys/types.h>
#include <time.h>

// Marks one of the few functions that the library exports.
#define ENTRY_POINT __attribute__((visibility("default")))

// As `gettid`, but with no system call: Linux numbers a thread's clock after the thread, and the C
// library works that number out from what it already knows.
static inline pid_t host_thread_id(void)
{
    enum { CLOCK_KIND_BITS = 3 };
    clockid_t clock = ~0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~clock >> CLOCK_KIND_BITS;
}

struct host_state {
    int error_number, cancel_state;
};

static inline struct host_state host_state_save(void)
{
    struct host_state state = {errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void host_state_restore(const struct host_state *state)
{
    pthread_setcancelstate(state->cancel_state, NULL);
    errno = state->error_number;
}

// Begins a block that allocates or makes system calls: `errno` is kept, and the thread cannot be
// cancelled within it.
#define PRESERVE_HOST_STATE() \
    __attribute__((cleanup(host_state_restore), unused)) struct host_state host = host_state_save()

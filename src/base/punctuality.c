#include "base/punctuality.h"

#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RESET_ON_FORK = 1, SHORTEST_SLICE_NS = 100000 };

// The kernel's struct sched_attr, whose header clashes with <sched.h>.
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

void punctuality_request(void)
{
    prctl(PR_SET_TIMERSLACK, 1); // Else our ticks gather at the program's own timers.

    // From Linux 6.12, a thread that asks for short turns gets them sooner.
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) ||
        scheduling.policy != SCHED_OTHER)
        return;
    scheduling.flags = RESET_ON_FORK;
    scheduling.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

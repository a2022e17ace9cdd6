// Checks of what sampling needs: /proc, perf events, timers, ptrace, and the right to attach.
#include "doctor/doctor.h"

#include "base/file.h"
#include "preload/timer_table.h"
#include "source/sample/perf_rings.h"
#include "source/sample/timer_launch.h"
#include "target/launch.h"
#include "target/process.h"
#include "target/stop_pool.h"
#include "target/thread_state.h"

#include <errno.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STOP_PATIENCE_MS = 2000 };

static const char PTRACE_CURE[] = "docker run --cap-add SYS_PTRACE ...";

void check_process_view(struct diagnosis *diagnosis)
{
    struct error *error = process_check_view();
    if (error)
        diagnose(diagnosis, HEALTH_BROKEN, NULL, "nothing can be recorded: %s", error->message);
    else
        diagnose(diagnosis, HEALTH_OK, NULL, "it shows this namespace's processes");
    error_free(error);
}

void check_perf_events(struct diagnosis *diagnosis)
{
    SCOPED(perf_rings) rings = {0};
    struct error *refusal = perf_rings_init(&rings);
    if (refusal)
        diagnose(diagnosis, HEALTH_LIMITED, NULL, "another sampler is used instead: %s",
                 refusal->message);
    else if (rings.sees_kernel)
        diagnose(diagnosis, HEALTH_OK, NULL, "stacks are sampled without stopping the program");
    else
        diagnose(diagnosis, HEALTH_LIMITED, "sudo sysctl kernel.perf_event_paranoid=1",
                 "they work, but time inside system calls is counted without its stack");
    error_free(refusal);
}

// Returns 0, or an error's number.
static int try_stop(pid_t pid)
{
    struct stop_pool *pool = NULL;
    AUTO_VECTOR stop_result_list results = {0};
    error_free(stop_pool_new(&pool));
    if (pool && stop_pool_request(pool, pid) &&
        poll(&(struct pollfd){.fd = stop_pool_descriptor(pool), .events = POLLIN}, 1,
             STOP_PATIENCE_MS) > 0)
        stop_pool_collect(pool, &results);
    stop_pool_free(pool);
    if (!results.count)
        return ETIMEDOUT;
    free(results.items->stack);
    return results.items->failure;
}

// The child is never released, so it runs no program.
void check_ptrace_sampler(struct diagnosis *diagnosis)
{
    SCOPED(launch) child = {0};
    struct error *error = launch_init(&child, &(struct launch_plan){(char *[]){"true", NULL}});
    char copy[sizeof PTRACE_CURE];
    bool is_readable = !error && process_read_memory(child.pid, (uintptr_t)PTRACE_CURE, copy,
                                                     sizeof copy) == sizeof copy;
    int failure = is_readable ? try_stop(child.pid) : 0;
    if (error)
        diagnose(diagnosis, HEALTH_BROKEN, NULL, "%s", error->message);
    else if (!is_readable)
        diagnose(diagnosis, HEALTH_BROKEN, PTRACE_CURE,
                 "a child's memory cannot be read, so only perf events will give any stacks");
    else if (failure)
        diagnose(diagnosis, HEALTH_LIMITED, PTRACE_CURE, "--sampler ptrace fails: %s",
                 strerror(failure));
    else if (!thread_sleeps_are_readable())
        diagnose(diagnosis, HEALTH_LIMITED, NULL,
                 "it samples running threads here, as under gVisor; sleeping threads have only "
                 "their Python frames");
    else
        diagnose(diagnosis, HEALTH_OK, NULL, "--sampler ptrace can stop running threads");
    error_free(error);
}

void check_timer_sampler(struct diagnosis *diagnosis)
{
    AUTO_FREE char *library = file_find_companion(TIMER_LIBRARY);
    if (!library)
        diagnose(diagnosis, HEALTH_BROKEN, NULL,
                 TIMER_LIBRARY " is neither beside lanewise nor in ../lib/lanewise");
    else if (!thread_sleeps_are_readable())
        diagnose(diagnosis, HEALTH_ABSENT, NULL,
                 "they would interrupt system calls under this kernel, so they are not used");
    else if (!timer_sees_kernel_time())
        diagnose(
            diagnosis, HEALTH_LIMITED, NULL,
            "with this kernel and glibc, they count time inside system calls without its stack");
    else
        diagnose(diagnosis, HEALTH_OK, NULL,
                 "they sample a launched program where perf events are refused");
}

// Root lacks it in a default container.
static bool may_trace_anyone(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return !syscall(SYS_capget, &header, sets) && sets->effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

void check_attaching(struct diagnosis *diagnosis)
{
    long scope = process_read_setting("kernel/yama/ptrace_scope", 0);
    if (scope >= 3)
        diagnose(diagnosis, HEALTH_BROKEN, NULL,
                 "kernel.yama.ptrace_scope is 3 until the next boot");
    else if (may_trace_anyone())
        diagnose(diagnosis, HEALTH_OK, NULL, "-p may attach to any process");
    else if (!scope)
        diagnose(diagnosis, HEALTH_OK, NULL, "-p may attach to your own processes");
    else if (geteuid())
        diagnose(diagnosis, HEALTH_LIMITED, "sudo sysctl kernel.yama.ptrace_scope=0",
                 "kernel.yama.ptrace_scope is %ld, so -p needs sudo", scope);
    else
        diagnose(diagnosis, HEALTH_LIMITED, PTRACE_CURE,
                 "kernel.yama.ptrace_scope is %ld, so -p needs the capability SYS_PTRACE", scope);
}

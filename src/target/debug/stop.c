#include "target/debug/stop.h"

#include "target/debug/cpu_state.h"
#include "target/stopped_thread.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum { SYSTEM_CALL_TRAP = SIGTRAP | 0x80 };

void stop_resume(pid_t tid, int request, int signal)
{
    ptrace((enum __ptrace_request)request, tid, 0, (long)signal);
}

static bool stops_jobs(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool can_be_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

static struct stop examine_interruption(pid_t tid, int signal)
{
    if (stopped_thread_has_fault_queued(tid, SIGTRAP)) {
        stop_resume(tid, PTRACE_CONT, 0);
        return (struct stop){STOP_NONE};
    }
    if (stops_jobs(signal))
        return (struct stop){STOP_JOB_CONTROL};
    cpu_state_restart_interrupted_call(tid);
    return (struct stop){STOP_EVENT, .event = PTRACE_EVENT_STOP};
}

static struct stop examine_signal(pid_t tid, int signal)
{
    siginfo_t details = {0};
    ptrace(PTRACE_GETSIGINFO, tid, 0, &details);
    if (signal == SIGTRAP && details.si_code == SI_KERNEL)
        return (struct stop){STOP_BREAKPOINT, SIGTRAP};
    if (signal == SIGTRAP && details.si_code == SIGTRAP)
        return (struct stop){STOP_HANDLER};
    if (signal == SIGTRAP && details.si_code > 0 && details.si_code <= TRAP_HWBKPT)
        return (struct stop){STOP_STEPPED, SIGTRAP};
    cpu_state_restart_interrupted_call(tid);
    return (struct stop){STOP_SIGNAL, signal,
                         .is_fault = can_be_fault(signal) && details.si_code > 0};
}

struct stop stop_examine(pid_t tid, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    if (!WIFSTOPPED(status))
        return (struct stop){STOP_GONE};
    if (event == PTRACE_EVENT_EXIT) {
        stop_resume(tid, PTRACE_DETACH, 0);
        return (struct stop){STOP_GONE};
    }
    if (event == PTRACE_EVENT_STOP)
        return examine_interruption(tid, signal);
    if (event)
        return (struct stop){STOP_EVENT, .event = event};
    return signal == SYSTEM_CALL_TRAP ? (struct stop){STOP_SYSTEM_CALL}
                                      : examine_signal(tid, signal);
}

#include "target/debug/tracer.h"

#include "target/debug/cpu_state.h"
#include "target/debug/stop.h"
#include "target/process.h"
#include "target/stopped_thread.h"

#include <sys/ptrace.h>

static const long OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                            PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;

static struct traced_process *add_process(struct tracer *tracer, pid_t pid)
{
    struct traced_process *process = memory_new(1, sizeof *process);
    process->pid = pid;
    VECTOR_PUSH(&tracer->processes, process);
    return process;
}

static struct traced_thread *add_thread(struct tracer *tracer, struct traced_process *process,
                                        pid_t tid)
{
    struct traced_thread *thread = memory_new(1, sizeof *thread);
    *thread = (struct traced_thread){tid, process};
    VECTOR_PUSH(&tracer->threads, thread);
    return thread;
}

static struct traced_thread *find_thread(const struct tracer *tracer, pid_t tid)
{
    VECTOR_EACH (thread, &tracer->threads)
        if ((*thread)->tid == tid)
            return *thread;
    return NULL;
}

static void forget_thread(struct tracer *tracer, pid_t tid)
{
    VECTOR_EACH (thread, &tracer->threads) {
        if ((*thread)->tid == tid) {
            free(*thread);
            *thread = tracer->threads.items[--tracer->threads.count];
            return;
        }
    }
}

struct error *tracer_init(struct tracer *tracer, struct pulse *pulse, pid_t pid)
{
    *tracer = (struct tracer){pulse, pid};
    if (ptrace(PTRACE_SEIZE, pid, 0, (long)PTRACE_O_TRACEEXEC))
        return error_system("cannot trace the program (a container needs --cap-add SYS_PTRACE, and "
                            "kernel.yama.ptrace_scope must be 0 or 1)");
    add_thread(tracer, add_process(tracer, pid), pid);
    return NULL;
}

static bool take_early(struct tracer *tracer, pid_t tid)
{
    VECTOR_EACH (early, &tracer->early) {
        if (*early == tid) {
            *early = tracer->early.items[--tracer->early.count];
            return true;
        }
    }
    return false;
}

static void adopt_child(struct tracer *tracer, struct traced_thread *parent, int event)
{
    pid_t tid = stopped_thread_event_pid(parent->tid);
    if (!tid)
        return;
    struct traced_process *process = parent->process;
    parent->is_in_vfork = event == PTRACE_EVENT_VFORK;
    if (process_of_thread(tid) != process->pid) {
        process = add_process(tracer, tid);
        process->lender = parent->is_in_vfork ? parent->process : NULL;
        breakpoints_copy(&process->breakpoints, &parent->process->breakpoints);
        if (tracer->is_releasing)
            breakpoints_remove_all(&process->breakpoints, tid);
    }
    add_thread(tracer, process, tid)->is_stopped = take_early(tracer, tid);
}

// Whichever thread called exec now has the process's id, and is its only one.
static void replace_program(struct tracer *tracer, pid_t pid)
{
    for (size_t i = tracer->threads.count; i--;)
        if (tracer->threads.items[i]->process->pid == pid)
            forget_thread(tracer, tracer->threads.items[i]->tid);
    struct traced_thread *thread = add_thread(tracer, add_process(tracer, pid), pid);
    // Not sooner, so that a child whose exec fails ends without a stop.
    ptrace(PTRACE_SETOPTIONS, pid, 0, OPTIONS);
    thread->is_stopped = true;
    thread->news = TRACER_EXEC;
}

// If the breakpoint is ours, puts the thread back before it.
static void note_breakpoint(struct traced_thread *thread)
{
    struct cpu_state state;
    if (!cpu_state_read(thread->tid, &state))
        return;
    uint64_t address = --state.registers.values[REGISTER_PROGRAM_COUNTER];
    if (!breakpoints_find(&thread->process->breakpoints, address))
        return;
    cpu_state_write(thread->tid, &state);
    thread->signal = 0;
    thread->breakpoint_address = address;
    if (!thread->process->lender) // Its parent could not be released until it had been stepped.
        thread->news = TRACER_BREAKPOINT;
}

static void note_stop(struct tracer *tracer, struct traced_thread *thread, struct stop stop)
{
    thread->is_stopped = true;
    thread->is_in_vfork = false;
    thread->is_job_stopped = stop.kind == STOP_JOB_CONTROL;
    thread->signal = stop.signal;
    if (stop.kind == STOP_BREAKPOINT)
        note_breakpoint(thread);
    if (stop.event == PTRACE_EVENT_CLONE || stop.event == PTRACE_EVENT_FORK ||
        stop.event == PTRACE_EVENT_VFORK)
        adopt_child(tracer, thread, stop.event);
}

// Takes in what happens next to `wanted`, or to anyone given -1, and leaves that thread stopped.
static struct stop take_event(struct tracer *tracer, pid_t wanted)
{
    int status;
    pid_t tid = pulse_wait(tracer->pulse, wanted, &status);
    if (tid < 0) {
        forget_thread(tracer, wanted > 0 || !tracer->threads.count ? wanted
                                                                   : tracer->threads.items[0]->tid);
        return (struct stop){STOP_GONE};
    }
    struct stop stop = tid ? stop_examine(tid, status) : (struct stop){STOP_NONE};
    struct traced_thread *thread = find_thread(tracer, tid);
    if (stop.kind == STOP_GONE) {
        forget_thread(tracer, tid);
        if (tid == tracer->root)
            tracer->end = program_end_from_status(status);
    } else if (stop.event == PTRACE_EVENT_EXEC) {
        replace_program(tracer, tid);
    } else if (stop.kind != STOP_NONE && thread) {
        note_stop(tracer, thread, stop);
    } else if (stop.kind != STOP_NONE) {
        VECTOR_PUSH(&tracer->early, tid);
    }
    return stop;
}

static bool can_run(const struct traced_thread *thread, const struct traced_process *process)
{
    return (thread->process == process || thread->process == process->lender) &&
           !thread->is_stopped && !thread->is_in_vfork;
}

static void hold_process(struct tracer *tracer, const struct traced_process *process)
{
    VECTOR_EACH (thread, &tracer->threads)
        if (can_run(*thread, process))
            stop_resume((*thread)->tid, PTRACE_INTERRUPT, 0);
    for (bool is_held = false; !is_held;) {
        is_held = true;
        VECTOR_EACH (thread, &tracer->threads)
            is_held &= !can_run(*thread, process);
        if (!is_held)
            take_event(tracer, -1);
    }
}

// Signals wait meanwhile: a handler would return to the breakpoint, and that would count twice.
static void step_once(struct tracer *tracer, pid_t tid)
{
    const uint64_t unblocked = 1 << (SIGTRAP - 1) | 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) |
                               1 << (SIGFPE - 1) | 1 << (SIGILL - 1);
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &(uint64_t){mask | ~unblocked});
    struct stop stop = {.event = PTRACE_EVENT_STOP};
    while (stop.event == PTRACE_EVENT_STOP) {
        stop_resume(tid, PTRACE_SINGLESTEP, 0);
        do
            stop = take_event(tracer, tid);
        while (stop.kind == STOP_NONE);
    }
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
    if (stop.kind == STOP_STEPPED)
        find_thread(tracer, tid)->signal = 0;
}

// The other threads are held while the breakpoint is out, so that none passes it uncounted.
static void pass_breakpoint(struct tracer *tracer, struct traced_thread *thread)
{
    const struct traced_process *process = thread->process;
    const struct breakpoint *breakpoint =
        breakpoints_find(&process->breakpoints, thread->breakpoint_address);
    pid_t tid = thread->tid;
    thread->breakpoint_address = 0;
    if (!breakpoint)
        return;
    hold_process(tracer, process);
    thread = find_thread(tracer, tid);
    if (!thread || thread->process != process)
        return;
    breakpoints_set_one(breakpoint, tid, false);
    step_once(tracer, tid);
    breakpoints_set_one(breakpoint, tid, true);
}

// News comes first, and then whoever stands at a breakpoint.
static struct traced_thread *find_unfinished(const struct tracer *tracer)
{
    struct traced_thread *found = NULL;
    VECTOR_EACH (thread, &tracer->threads) {
        if ((*thread)->news)
            return *thread;
        if ((*thread)->breakpoint_address)
            found = *thread;
    }
    return found;
}

static void resume_all(struct tracer *tracer)
{
    VECTOR_EACH (entry, &tracer->threads) {
        struct traced_thread *thread = *entry;
        if (thread->is_stopped)
            stop_resume(thread->tid, thread->is_job_stopped ? PTRACE_LISTEN : PTRACE_CONT,
                        thread->signal);
        thread->is_stopped = false;
    }
}

enum tracer_news tracer_wait(struct tracer *tracer, struct traced_thread **thread)
{
    while (!tracer->end.has_ended && tracer->threads.count && !tracer->pulse->order) {
        *thread = find_unfinished(tracer);
        if (*thread && (*thread)->news) {
            enum tracer_news news = (*thread)->news;
            (*thread)->news = TRACER_NOTHING;
            return news;
        }
        if (*thread) {
            pass_breakpoint(tracer, *thread);
        } else {
            resume_all(tracer);
            take_event(tracer, -1);
        }
    }
    return TRACER_NOTHING;
}

static void detach_stopped(struct tracer *tracer)
{
    for (size_t i = tracer->threads.count; i--;) {
        const struct traced_thread *thread = tracer->threads.items[i];
        // This fails for a thread that was killed meanwhile, whose last stop is still to come.
        if (thread->is_stopped && !ptrace(PTRACE_DETACH, thread->tid, 0, (long)thread->signal))
            forget_thread(tracer, thread->tid);
        else
            tracer->threads.items[i]->is_stopped = false;
    }
}

void tracer_release(struct tracer *tracer, pid_t kept)
{
    tracer->is_releasing = true;
    VECTOR_EACH (thread, &tracer->threads) {
        breakpoints_remove_all(&(*thread)->process->breakpoints, (*thread)->tid);
        if (!(*thread)->is_stopped)
            stop_resume((*thread)->tid, PTRACE_INTERRUPT, 0);
    }
    forget_thread(tracer, kept);
    for (detach_stopped(tracer); tracer->threads.count; detach_stopped(tracer))
        take_event(tracer, -1);
    while (tracer->early.count)
        stop_resume(tracer->early.items[--tracer->early.count], PTRACE_DETACH, 0);
}

void tracer_deinit(struct tracer *tracer)
{
    tracer_release(tracer, 0);
    VECTOR_EACH (process, &tracer->processes) {
        breakpoints_deinit(&(*process)->breakpoints);
        free(*process);
    }
    VECTOR_FREE(&tracer->processes);
    VECTOR_FREE(&tracer->threads);
    VECTOR_FREE(&tracer->early);
}

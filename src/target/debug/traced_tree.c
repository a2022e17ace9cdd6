#include "target/debug/traced_tree.h"

#include "base/clock.h"
#include "target/thread_state.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FOLLOWED = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
               PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT,
};

static const int64_t MAX_RESTART_COST_NS = 5 * MILLISECOND_NS;

// A system call that we have started again.
struct prolonged_call {
    int64_t since_ns; // 0 for none.
    int64_t running_ns;
    int64_t switch_count; // The thread's own, if it has done nothing but stop for us since.
};

struct traced_thread {
    pid_t pid; // 0 for a thread that is no longer traced.
    unsigned hold_count;
    int signal; // To deliver when it runs on.
    bool is_in_group_stop, is_in_vfork, is_interrupted;
    struct prolonged_call prolonged;
};

void traced_tree_init(struct traced_tree *tree)
{
    *tree = (struct traced_tree){.threads = MAP_OF(pid_t, struct traced_thread)};
}

void traced_tree_deinit(struct traced_tree *tree)
{
    map_deinit(&tree->threads);
    VECTOR_FREE(&tree->events);
}

static struct traced_thread *find_thread(const struct traced_tree *tree, pid_t tid)
{
    struct traced_thread *thread = map_find(&tree->threads, &tid);
    return thread && thread->pid ? thread : NULL;
}

static void set_thread(struct traced_tree *tree, pid_t tid, pid_t pid)
{
    struct traced_thread *thread = map_ensure(&tree->threads, &tid);
    tree->thread_count += (size_t)(!!pid - !!thread->pid);
    *thread = (struct traced_thread){pid};
}

bool traced_tree_has_other(const struct traced_tree *tree, pid_t tid)
{
    return tree->thread_count > (find_thread(tree, tid) != NULL);
}

// It fails for a thread that was killed meanwhile, whose last stop is still to come.
void traced_tree_detach(struct traced_tree *tree, pid_t tid)
{
    const struct traced_thread *thread = find_thread(tree, tid);
    if (stop_resume(tid, PTRACE_DETACH, thread ? thread->signal : 0))
        set_thread(tree, tid, 0);
}

bool traced_tree_has(const struct traced_tree *tree, pid_t tid)
{
    return find_thread(tree, tid);
}

int traced_tree_seize_thread(struct traced_tree *tree, pid_t pid, pid_t tid)
{
    if (find_thread(tree, tid))
        return 0;
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)FOLLOWED))
        return errno;
    set_thread(tree, tid, pid);
    tree->seized_count++;
    return 0;
}

// A thread that one of ours has just started is ours already, and its first stop will say so.
int traced_tree_seize(struct traced_tree *tree, pid_t pid)
{
    for (bool has_new = true; has_new;) {
        AUTO_VECTOR pid_list threads = {0};
        process_list_threads(pid, &threads);
        has_new = false;
        VECTOR_EACH (tid, &threads) {
            if (find_thread(tree, *tid))
                continue;
            int code = traced_tree_seize_thread(tree, pid, *tid);
            if (code && code != ESRCH && process_read_status(*tid, "\nTracerPid:") != getpid() &&
                thread_read_state_letter(pid, *tid))
                return code;
            has_new |= !code;
        }
    }
    return 0;
}

static void note_exec(struct traced_tree *tree, struct traced_event *event)
{
    pid_t former = stopped_thread_event_pid(event->tid);
    event->kind = TRACED_EXEC;
    event->replaced_leader = former && former != event->tid;
    if (event->replaced_leader)
        set_thread(tree, former, 0);
    if (!find_thread(tree, event->tid))
        set_thread(tree, event->tid, event->tid);
}

// `creator` is the process that started it, if that has been seen; else 0.
static void note_birth(struct traced_tree *tree, pid_t creator, struct traced_event *event)
{
    pid_t pid = process_of_thread(event->tid);
    set_thread(tree, event->tid, pid ? pid : event->tid);
    if (pid != event->tid)
        return;
    event->kind = TRACED_BIRTH;
    event->parent = creator ? creator : (pid_t)process_read_status(pid, "\nPPid:");
}

static int64_t read_running_ns(pid_t pid, pid_t tid)
{
    SCOPED(thread_files) files = {.syscall_file = -1, .schedule_file = -1};
    struct thread_schedule schedule = {0};
    thread_files_init(&files, pid, tid);
    thread_read_schedule(&files, &schedule);
    return schedule.running_ns;
}

// Only a traced thread is woken by a signal that it ignores, or by a request to stop. One that is
// still in the same call has hardly run since, and has gone to sleep at most once.
static void resume_call(struct prolonged_call *call, const struct traced_event *event)
{
    if (!stopped_thread_was_woken(event->tid))
        return;
    struct prolonged_call now = {event->time_ns, read_running_ns(event->pid, event->tid),
                                 process_read_status(event->tid, "\nvoluntary_ctxt_switches:")};
    if (call->since_ns && now.switch_count <= call->switch_count + 1 &&
        now.running_ns < call->running_ns + MAX_RESTART_COST_NS)
        now.since_ns = call->since_ns;
    *call = stopped_thread_resume_call(event->tid, event->time_ns - now.since_ns)
                ? now
                : (struct prolonged_call){0};
}

static void note_stop(struct traced_tree *tree, pid_t tid, struct stop stop, pid_t creator)
{
    struct traced_event event = {TRACED_OTHER_STOP, .tid = tid, .time_ns = clock_now_ns()};
    if (stop.kind == STOP_EXEC)
        note_exec(tree, &event);
    else if (!find_thread(tree, tid))
        note_birth(tree, creator, &event);
    struct traced_thread *thread = find_thread(tree, tid);
    event.pid = thread->pid;
    event.has_forked = stop.kind == STOP_FORKED || stop.kind == STOP_LENDING;
    event.was_requested = thread->is_interrupted;
    *thread = (struct traced_thread){thread->pid,
                                     .hold_count = 1,
                                     .signal = stop.signal,
                                     .is_in_group_stop = stop.kind == STOP_JOB_CONTROL,
                                     .is_in_vfork = stop.kind == STOP_LENDING,
                                     .prolonged = thread->prolonged};
    thread->prolonged.switch_count++;
    if (stop.kind == STOP_ENDING && tid == thread->pid && stopped_thread_is_ending_alone(tid))
        event.kind = TRACED_LEADER_END;
    else if (stop.kind == STOP_FAULT && stop.signal == SIGILL)
        event.kind = TRACED_FAULT;
    else if (stop.kind == STOP_SIGNAL || (stop.kind == STOP_INTERRUPTED && event.was_requested))
        resume_call(&thread->prolonged, &event);
    VECTOR_PUSH(&tree->events, event);
}

static void note_end(struct traced_tree *tree, pid_t tid)
{
    const struct traced_thread *thread = find_thread(tree, tid);
    if (thread && thread->pid == tid)
        VECTOR_PUSH(&tree->events, (struct traced_event){TRACED_DEATH, tid, tid});
    set_thread(tree, tid, 0);
}

// A new child is waited for at once, so that it is seen while its parent is as it was.
static void await_child(struct traced_tree *tree, pid_t parent_tid)
{
    const struct traced_thread *parent = find_thread(tree, parent_tid);
    pid_t child = stopped_thread_event_pid(parent_tid);
    int status;
    if (child && !find_thread(tree, child) && waitpid(child, &status, __WALL) == child &&
        WIFSTOPPED(status))
        note_stop(tree, child, stop_decode(child, status), parent ? parent->pid : 0);
}

void traced_tree_note(struct traced_tree *tree, pid_t tid, struct stop stop)
{
    if (tree->taken_count == tree->events.count)
        tree->taken_count = tree->events.count = 0;
    if (stop.kind == STOP_FORKED || stop.kind == STOP_LENDING)
        await_child(tree, tid);
    if (stop.kind == STOP_GONE)
        note_end(tree, tid);
    else
        note_stop(tree, tid, stop, 0);
}

void traced_tree_collect(struct traced_tree *tree)
{
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
        traced_tree_note(tree, tid, stop_decode(tid, status));
}

bool traced_tree_next(struct traced_tree *tree, struct traced_event *event)
{
    if (tree->taken_count == tree->events.count)
        return false;
    *event = tree->events.items[tree->taken_count++];
    return true;
}

void traced_tree_hold(struct traced_tree *tree, pid_t tid)
{
    struct traced_thread *thread = find_thread(tree, tid);
    if (thread)
        thread->hold_count++;
}

void traced_tree_release(struct traced_tree *tree, pid_t tid)
{
    struct traced_thread *thread = find_thread(tree, tid);
    if (!thread || !thread->hold_count || --thread->hold_count)
        return;
    bool is_kept =
        !tree->is_leaving && (!tree->keeps || tree->keeps(tree->keeps_context, thread->pid, tid));
    if (!is_kept && !stopped_thread_has_fault_queued(tid, SIGILL))
        traced_tree_detach(tree, tid);
    else
        stop_resume(tid,
                    thread->is_in_group_stop && !tree->is_leaving ? PTRACE_LISTEN : PTRACE_CONT,
                    thread->signal);
}

void traced_tree_release_all(struct traced_tree *tree)
{
    for (size_t i = 0; i < tree->threads.count; i++) {
        const struct traced_thread *thread = map_value(&tree->threads, i);
        while (thread->pid && thread->hold_count)
            traced_tree_release(tree, *(const pid_t *)map_key(&tree->threads, i));
    }
}

void traced_tree_dismiss_fault(struct traced_tree *tree, pid_t tid)
{
    struct traced_thread *thread = find_thread(tree, tid);
    if (thread)
        thread->signal = 0;
    stopped_thread_restore_mask(tid);
}

void traced_tree_interrupt(struct traced_tree *tree, pid_t tid)
{
    struct traced_thread *thread = find_thread(tree, tid);
    if (thread && !thread->is_interrupted)
        thread->is_interrupted = stop_resume(tid, PTRACE_INTERRUPT, 0);
}

bool traced_tree_can_run(const struct traced_tree *tree, pid_t tid)
{
    const struct traced_thread *thread = find_thread(tree, tid);
    return thread && !thread->hold_count && !thread->is_in_vfork;
}

// Waking a sleeping thread could cut its system call short. One that is held has stopped already.
void traced_tree_interrupt_awake(struct traced_tree *tree)
{
    for (size_t i = 0; i < tree->threads.count; i++) {
        pid_t tid = *(const pid_t *)map_key(&tree->threads, i);
        const struct traced_thread *thread = map_value(&tree->threads, i);
        int state = thread->pid ? thread_read_state_letter(thread->pid, tid) : 0;
        if (state && state != 'S' && !thread->hold_count)
            traced_tree_interrupt(tree, tid);
    }
}

bool traced_tree_awaits_stop(const struct traced_tree *tree)
{
    for (size_t i = 0; i < tree->threads.count; i++) {
        const struct traced_thread *thread = map_value(&tree->threads, i);
        if (thread->pid && thread->is_interrupted &&
            thread_read_state_letter(thread->pid, *(const pid_t *)map_key(&tree->threads, i)))
            return true;
    }
    return false;
}

void traced_tree_begin_leaving(struct traced_tree *tree)
{
    tree->is_leaving = true;
    for (size_t i = 0; i < tree->threads.count; i++) {
        pid_t tid = *(const pid_t *)map_key(&tree->threads, i);
        if (traced_tree_can_run(tree, tid))
            traced_tree_interrupt(tree, tid);
    }
}

bool traced_tree_leave(struct traced_tree *tree)
{
    tree->is_leaving = true;
    traced_tree_interrupt_awake(tree);
    return !traced_tree_awaits_stop(tree);
}

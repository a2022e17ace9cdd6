#include "target/traced_tree.h"

#include "base/clock.h"
#include "base/file.h"
#include "target/thread_state.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FOLLOWED = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
               PTRACE_O_TRACEEXIT,
};

struct traced_thread {
    pid_t pid; // 0 for a thread that is no longer traced.
    unsigned hold_count;
    int signal; // To deliver when it runs on.
    bool is_in_group_stop, is_interrupted;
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
    *(struct traced_thread *)map_ensure(&tree->threads, &tid) = (struct traced_thread){pid};
}

static pid_t read_status_pid(pid_t tid, const char *label)
{
    SCOPED(buffer) status = {0};
    AUTO_FREE char *path = memory_format("/proc/%d/status", tid);
    error_free(file_read(path, &status));
    const char *line = strstr(buffer_text(&status), label);
    return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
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
            int code = ptrace(PTRACE_SEIZE, *tid, NULL, (void *)FOLLOWED) ? errno : 0;
            if (!code)
                set_thread(tree, *tid, pid);
            else if (code != ESRCH && read_status_pid(*tid, "\nTracerPid:") != getpid() &&
                     thread_read_state_letter(pid, *tid))
                return code;
            has_new |= !code;
            tree->seized_count += !code;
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
}

static void note_signal(struct traced_thread *thread, int number, struct traced_event *event)
{
    siginfo_t details;
    thread->signal = number;
    if (number == SIGILL && !ptrace(PTRACE_GETSIGINFO, event->tid, NULL, &details) &&
        details.si_code > 0)
        event->kind = TRACED_FAULT;
    else
        stopped_thread_resume_call(event->pid, event->tid, &thread->prolonged);
}

static void note_stop(struct traced_tree *tree, pid_t tid, int status)
{
    struct traced_event event = {TRACED_OTHER_STOP, .tid = tid, .time_ns = clock_now_ns()};
    int number = WSTOPSIG(status), cause = status >> 16;
    if (!find_thread(tree, tid)) {
        pid_t pid = process_of_thread(tid);
        set_thread(tree, tid, pid ? pid : tid);
        event.kind = pid == tid ? TRACED_BIRTH : TRACED_OTHER_STOP;
        event.parent = pid == tid ? read_status_pid(tid, "\nPPid:") : 0;
    }
    if (cause == PTRACE_EVENT_EXEC)
        note_exec(tree, &event);
    struct traced_thread *thread = find_thread(tree, tid);
    event.pid = thread->pid;
    if (cause == PTRACE_EVENT_EXIT && tid == thread->pid && stopped_thread_is_ending_alone(tid))
        event.kind = TRACED_LEADER_END;
    event.was_requested = thread->is_interrupted;
    *thread = (struct traced_thread){thread->pid, 1, .prolonged = thread->prolonged};
    thread->is_in_group_stop = cause == PTRACE_EVENT_STOP && number != SIGTRAP;
    if (!cause)
        note_signal(thread, number, &event);
    else if (cause == PTRACE_EVENT_STOP && event.was_requested)
        stopped_thread_resume_call(event.pid, tid, &thread->prolonged);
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
static void note_status(struct traced_tree *tree, pid_t tid, int status)
{
    if (!WIFSTOPPED(status)) {
        note_end(tree, tid);
        return;
    }
    int cause = status >> 16;
    bool has_child =
        cause == PTRACE_EVENT_FORK || cause == PTRACE_EVENT_VFORK || cause == PTRACE_EVENT_CLONE;
    pid_t child = has_child ? stopped_thread_event_pid(tid) : 0;
    int child_status;
    if (child && !find_thread(tree, child) && waitpid(child, &child_status, __WALL) == child)
        note_status(tree, child, child_status);
    note_stop(tree, tid, status);
}

void traced_tree_collect(struct traced_tree *tree)
{
    if (tree->taken_count == tree->events.count)
        tree->taken_count = tree->events.count = 0;
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
        note_status(tree, tid, status);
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
    void *signal = (void *)(long)thread->signal;
    if (tree->is_leaving && !stopped_thread_has_fault_queued(tid, SIGILL)) {
        ptrace(PTRACE_DETACH, tid, NULL, signal);
        thread->pid = 0;
    } else {
        ptrace(thread->is_in_group_stop && !tree->is_leaving ? PTRACE_LISTEN : PTRACE_CONT, tid,
               NULL, signal);
    }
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
        thread->is_interrupted = !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

// Waking a sleeping thread could cut its system call short.
void traced_tree_interrupt_awake(struct traced_tree *tree)
{
    for (size_t i = 0; i < tree->threads.count; i++) {
        pid_t tid = *(const pid_t *)map_key(&tree->threads, i);
        const struct traced_thread *thread = map_value(&tree->threads, i);
        int state = thread->pid ? thread_read_state_letter(thread->pid, tid) : 0;
        if (state && state != 'S')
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

bool traced_tree_leave(struct traced_tree *tree)
{
    tree->is_leaving = true;
    traced_tree_interrupt_awake(tree);
    return !traced_tree_awaits_stop(tree);
}

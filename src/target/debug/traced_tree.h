// traced_tree.h: keeps processes, and all that they start, under ptrace without their noticing.
//
// Signals and job control pass through. Probes and stepping both work from its events.
#pragma once
#include "base/map.h"
#include "target/debug/stop.h"
#include "target/debug/stopped_thread.h"
#include "target/process.h"

enum traced_event_kind {
    TRACED_BIRTH, // Of a process, which has not yet run.
    TRACED_EXEC,  // Of which nothing has yet run.
    TRACED_FAULT, // An invalid instruction. Its signal is delivered unless the fault is dismissed.
    TRACED_LEADER_END, // The first thread is about to end by itself, as in `pthread_exit`.
    TRACED_OTHER_STOP,
    TRACED_DEATH, // Of a process. This alone holds no thread.
};

struct traced_event {
    enum traced_event_kind kind;
    pid_t pid, tid;
    pid_t parent;         // For a birth.
    bool replaced_leader; // For an exec: a thread other than the first called it.
    bool has_forked;      // The thread has just started a process or another thread.
    bool was_requested;   // It is the stop that `traced_tree_interrupt` asked for.
    int64_t time_ns;
};

struct traced_tree {
    struct map threads; // From a tid to what is known of it.
    VECTOR(struct traced_event) events;
    size_t taken_count;
    size_t thread_count, seized_count; // Traced now; and ever taken by `traced_tree_seize`.
    bool is_leaving;
    // If this is set, a thread for which it returns false is detached when it is released.
    bool (*keeps)(void *context, pid_t pid, pid_t tid);
    void *keeps_context;
};

void traced_tree_init(struct traced_tree *tree);
void traced_tree_deinit(struct traced_tree *tree);

// Takes every thread of a process, without stopping any. Returns 0 or an errno.
int traced_tree_seize(struct traced_tree *tree, pid_t pid);

// The same for one thread.
int traced_tree_seize_thread(struct traced_tree *tree, pid_t pid, pid_t tid);
bool traced_tree_has(const struct traced_tree *tree, pid_t tid);

// Gathers the events that are waiting, so that no busy thread can keep the others' from being seen.
// It reaps any child, so it needs a process to itself. SIGCHLD says when to call it.
void traced_tree_collect(struct traced_tree *tree);

// For a caller that does its own waiting.
void traced_tree_note(struct traced_tree *tree, pid_t tid, struct stop stop);

// The event's thread is held once, and runs on when it has been released as often as held.
bool traced_tree_next(struct traced_tree *tree, struct traced_event *event);
void traced_tree_hold(struct traced_tree *tree, pid_t tid);
void traced_tree_release(struct traced_tree *tree, pid_t tid);
void traced_tree_release_all(struct traced_tree *tree);

void traced_tree_dismiss_fault(struct traced_tree *tree, pid_t tid);
void traced_tree_interrupt(struct traced_tree *tree, pid_t tid);

// False for a thread that is held, waiting in vfork, or not traced.
bool traced_tree_can_run(const struct traced_tree *tree, pid_t tid);

// Lets a stopped thread run free.
void traced_tree_detach(struct traced_tree *tree, pid_t tid);

// Whether any thread but that one, which may be 0, is still traced.
bool traced_tree_has_other(const struct traced_tree *tree, pid_t tid);

// Once `traced_tree_awaits_stop` is false after this, no thread is still in the middle of a fork or
// a fault that began before.
void traced_tree_interrupt_awake(struct traced_tree *tree);
bool traced_tree_awaits_stop(const struct traced_tree *tree);

// Interrupts every thread, and from now on releasing one detaches it.
void traced_tree_begin_leaving(struct traced_tree *tree);

// A way to leave that wakes no sleeper, if we are about to exit. Call it once no new fault of ours
// can occur, and again until it returns true. Then none is still on its way either, and our exit
// lets the remaining threads go undisturbed.
bool traced_tree_leave(struct traced_tree *tree);

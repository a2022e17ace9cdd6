// turns.h: stretches of threads' work, searched for the one that ended another thread's wait.
#pragma once
#include "analysis/edges/thread_lives.h"

// An unbroken stretch of a thread's work, or its whole life.
struct turn {
    int64_t end_ns, start_ns;
    int64_t previous_end_ns, next_start_ns; // Of the same thread's turns.
    uint32_t thread;
    uint32_t group;   // Threads hand over only within a group.
    bool is_enclosed; // Some span was open just before it.
};

typedef VECTOR(struct turn) turn_list;

// The turns of each process's drivers, by end. A lone driver has nobody to take turns with.
void turns_find(turn_list *turns, const struct thread_life *lives, const struct trace *trace);

// The sampled drivers' lives, by end. Main threads stand for their processes, in group 0; other
// threads are in the group after their process's row.
void turns_find_exits(turn_list *exits, const struct thread_life *lives, const struct trace *trace);

// The turn of another thread of the group that was the last to end during a wait; or NULL.
const struct turn *turns_last_during(const turn_list *turns, uint32_t group, uint32_t thread,
                                     struct interval wait);

// The same, if that thread started during the wait and had stopped when this one went on.
const struct turn *turns_find_taker(const turn_list *turns, const struct trace *trace,
                                    uint32_t thread, struct interval wait);

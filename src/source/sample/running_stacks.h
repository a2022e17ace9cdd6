// running_stacks.h: gets the stacks of running threads for the polling sampler, by timers or by
// stops. A thread that neither can reach still has its Python frames read, and the user is told
// once what is missing.
#pragma once
#include "source/sample/polled_stops.h"
#include "source/sample/timer_reader.h"

enum running_method { RUNNING_BY_NOTHING, RUNNING_BY_TIMERS, RUNNING_BY_STOPS };

struct running_stacks {
    struct session *session;
    enum running_method method;
    struct timer_reader timers;
    struct polled_stops stops;
    bool has_told_of_absence;
};

// Call `running_stacks_deinit` even after a failure.
MUST_CHECK struct error *running_stacks_init(struct running_stacks *running,
                                             struct polled_tree *tree, enum running_method method);
void running_stacks_deinit(struct running_stacks *running);

// One look at a thread that has run since the last.
struct running_look {
    int64_t tick_ns;    // The same for all looks of one tick.
    int64_t elapsed_ns; // Since the last look.
    int64_t running_ns; // The part of that for which it had a processor.
    bool is_awake;
};

void running_stacks_sample(struct running_stacks *running, struct live_thread *thread,
                           const struct running_look *look);

// Call it when the thread ends, or the recording does.
void running_stacks_end_thread(struct running_stacks *running, const struct live_thread *thread);
void running_stacks_end_tick(struct running_stacks *running);

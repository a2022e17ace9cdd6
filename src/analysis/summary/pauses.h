// pauses.h: while no thread runs, which of the waiting threads is the one that holds up the work.
//
// It is the one whose wait ends first, for that sets the others going again. Only a thread that
// does a part of the work can hold it up; and a thread that wakes, does next to nothing, sets no
// other going and returns to the same wait is a timer, whose wait has not ended. For example, with
// # for running:
//
//     main    ###..............#..................##     from A to B, it holds up the work
//     pool       ##############.....................#    its wait ends later
//     timer   ..#....#....#....#....#....#....#....#..   its wait never ends
//                               A                 B
//
// A sampler cannot order two moments that are very close. Of waits that end together, a sleep or a
// read goes before a wait for work, one in the user's code before one outside it, and a shorter
// before a longer. A runtime's own pool gives way altogether where the user's code waits too.
#pragma once
#include "analysis/selection/selected_time.h"
#include "analysis/summary/site_tally.h"

// The thread waits, and holds up the work in whatever part of this time no thread runs.
struct pause {
    int64_t start_ns, end_ns;
    uint32_t thread;
};

typedef VECTOR(struct pause) pause_list;

// `running` is when any thread was running or runnable. Fills an empty list with disjoint pauses,
// by thread and then time.
void pauses_find(struct site_finder *finder, struct window_list running, pause_list *pauses);

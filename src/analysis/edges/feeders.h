// feeders.h: tells the thread that feeds another from one whose stops merely fall near the ends
// of its waits, as a timer's often do. A feeder closely ends most of the waits at one place.
#pragma once
#include "analysis/edges/edges.h"
#include "analysis/edges/wakers.h"

// What an edge may claim only if its waker proves to be a feeder.
struct feeder_claim {
    uint32_t edge, place, pair;
    bool is_doubtful; // The edge itself, and not just its reach.
};

struct feeders {
    struct map places; // From a thread and a stack.
    struct map pairs;  // From a place and a waker, to the number of waits that it closely ended.
    VECTOR(struct feeder_claim) claims;
};

void feeders_init(struct feeders *feeders);
void feeders_deinit(struct feeders *feeders);

// For each wait in turn, whose edge is the last in the table. `waker` may be NULL.
void feeders_note(struct feeders *feeders, struct edges *edges, const struct activity *wait,
                  const struct awake_stretch *waker, bool is_doubtful);

// Withdraws the claims that were not borne out.
void feeders_settle(const struct feeders *feeders, struct edges *edges);

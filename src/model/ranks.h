// ranks.h: what is kept of a rank whose own rows are not, so that it can be compared with others.
#pragma once
#include "model/host.h"

// One rank's part in a collective.
struct arrival {
    int64_t start_ns, end_ns;
    int64_t sequence; // NO_NUMBER if unknown.
    string_id group;
    int32_t rank;
    uint32_t row;  // An operation or a span; NO_ROW once the rank's rows are gone.
    bool is_span;  // It ran on the host.
    bool is_point; // A send or a receive, which is numbered apart from its group's collectives.
};

// The sampled time of a rank's communicating threads in one stack.
struct rank_stack {
    int64_t time_ns;
    int32_t rank;
    stack_id stack;
};

struct rank_digest {
    VECTOR(struct arrival) arrivals;
    VECTOR(struct rank_stack) stacks;
};

static inline void rank_digest_deinit(struct rank_digest *digest)
{
    VECTOR_FREE(&digest->arrivals);
    VECTOR_FREE(&digest->stacks);
}

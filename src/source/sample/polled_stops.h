// polled_stops.h: samples threads that are awake, by having each stopped with ptrace. Nothing here
// waits for a stop, since a thread may be long in getting a processor.
#pragma once
#include "source/source.h"
#include "target/stop_pool.h"

struct polled_stops {
    struct session *session;
    struct stop_pool *pool; // NULL if it was never set up.
};

MUST_CHECK struct error *polled_stops_init(struct polled_stops *stops, struct session *session);
void polled_stops_deinit(struct polled_stops *stops);

// Has a sample written, now or after its stop, of a thread that was just seen awake. Returns NULL,
// or why it cannot be stopped.
const char *polled_stops_sample(struct polled_stops *stops, struct live_thread *thread,
                                int64_t weight_ns);

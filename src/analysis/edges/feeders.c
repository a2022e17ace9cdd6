#include "analysis/edges/feeders.h"

// By chance, a stop is this close to a wait's end at most half of the time.
enum { CLOSE_PARTS_OF_SPACING = 4, LEAST_CLOSE_WAITS = 3 };
static const double LEAST_CLOSE_SHARE = 0.75;

struct place {
    int64_t wait_count, last_end_ns;
    uint32_t last_waker_plus_one;
};

void feeders_init(struct feeders *feeders)
{
    *feeders = (struct feeders){.places = MAP_OF(uint32_t[2], struct place),
                                .pairs = MAP_OF(uint32_t[2], int64_t)};
}

void feeders_deinit(struct feeders *feeders)
{
    map_deinit(&feeders->places);
    map_deinit(&feeders->pairs);
    VECTOR_FREE(&feeders->claims);
}

void feeders_note(struct feeders *feeders, struct edges *edges, const struct activity *wait,
                  const struct awake_stretch *waker, bool is_doubtful)
{
    uint32_t number = map_intern(&feeders->places, (uint32_t[]){wait->thread, wait->stack});
    struct place *place = map_value(&feeders->places, number);
    if (waker) {
        uint32_t pair = map_intern(&feeders->pairs, (uint32_t[]){number, waker->thread});
        *(int64_t *)map_value(&feeders->pairs, pair) +=
            llabs(waker->end_ns - wait->end_ns) <= waker->spacing_ns / CLOSE_PARTS_OF_SPACING;
        if (place->last_waker_plus_one == waker->thread + 1)
            VECTOR_LAST(&edges->rows)->reach_ns = wait->start_ns - place->last_end_ns;
        VECTOR_PUSH(&feeders->claims, (struct feeder_claim){.edge = (uint32_t)edges->rows.count - 1,
                                                            .place = number,
                                                            .pair = pair,
                                                            .is_doubtful = is_doubtful});
    }
    *place = (struct place){.wait_count = place->wait_count + 1,
                            .last_end_ns = wait->end_ns,
                            .last_waker_plus_one = waker ? waker->thread + 1 : 0};
}

void feeders_settle(const struct feeders *feeders, struct edges *edges)
{
    VECTOR_EACH (claim, &feeders->claims) {
        const struct place *place = map_value(&feeders->places, claim->place);
        int64_t close_count = *(const int64_t *)map_value(&feeders->pairs, claim->pair);
        if (close_count >= LEAST_CLOSE_WAITS &&
            (double)close_count >= LEAST_CLOSE_SHARE * (double)place->wait_count)
            continue;
        struct edge *edge = &edges->rows.items[claim->edge];
        edge->reach_ns = 0;
        edge->from = claim->is_doubtful ? NO_ROW : edge->from;
    }
}

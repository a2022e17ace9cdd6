// stretches.h: the steps of `sampled_thread_place`. A stretch is a time in one state and stratum.
// All lists are in order of time.
#pragma once
#include "base/clock.h"
#include "passes/samples/sampled_thread.h"

struct stretch {
    int64_t start_ns, end_ns;
    const struct stack_reading *reading; // For a sleep; NULL if none stands for it.
    uint32_t stratum;
    uint8_t state;   // enum thread_state
    bool is_sampled; // Samples stand for its time.
    bool was_read;   // Its reading was taken in this very stretch.
    bool is_certain; // It is part of a sleep, and too far from the ends for polling to be wrong.
};

typedef VECTOR(struct stretch) stretch_list;

static inline int64_t stretch_length_ns(const struct stretch *stretch)
{
    return stretch->end_ns - stretch->start_ns;
}

// How far from its true time a change of state may have been put.
static inline int64_t sampler_doubt_ns(const struct sampler_traits *sampler)
{
    return sampler->is_polled ? 2 * sampler->period_ns : 0;
}

// stretches.c. It puts the changes of state in order.
void stretches_list(const struct placement *placement, const struct strata *strata,
                    stretch_list *stretches);

// polled_states.c
void polled_states_mend(const struct placement *placement, size_t stratum_count,
                        stretch_list *stretches);

// sleep_readings.c. Returns the time that borrowed a stack.
int64_t sleep_readings_lend(const struct placement *placement, stretch_list *stretches);

// A part of a stratum's running time, measured with all other time left out.
struct running_cell {
    int64_t end_ns;
    int64_t sample_ns;                  // Where its sample lies.
    const struct stack_reading *sample; // NULL for time that no sample stands for.
};

typedef VECTOR(struct running_cell) running_cell_list;

// running_cells.c: fills a list for each stratum. Its last cell has no end.
void running_cells_divide(const struct placement *placement, const stretch_list *stretches,
                          running_cell_list *cells, size_t stratum_count);

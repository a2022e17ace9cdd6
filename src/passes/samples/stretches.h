// stretches.h: the steps of `sampled_thread_build`. A stretch is a time in one state and stratum.
// All lists are in order of time.
#pragma once
#include "passes/samples/sampled_thread.h"

// The fallback may misplace a change of state by this much.
enum { LONGEST_GUESS_PERIODS = 2 };

struct stretch {
    int64_t start_ns, end_ns;
    const struct stack_reading *reading; // For a sleep; NULL if none stands for it.
    const struct stack_reading *spare;   // That of the estimated sleep which it was cut from.
    uint32_t stratum;
    uint8_t state;   // enum thread_state
    bool is_sampled; // Samples stand for its time.
    bool is_borrowed;
    bool is_cut_off;     // From the stretch before.
    bool goes_on;        // And it is surely the same sleep.
    bool is_read_before; // Its reading was taken in an earlier stretch of that sleep.
    bool is_unfinished;  // The recording ended first.
};

typedef VECTOR(struct stretch) stretch_list;

static inline int64_t stretch_length_ns(const struct stretch *stretch)
{
    return stretch->end_ns - stretch->start_ns;
}

// stretches.c: from the changes of state, which it puts in order.
void stretches_list(struct sampled_thread *sampled, const struct sampling_facts *facts,
                    const struct strata *strata, stretch_list *stretches);

// sleep_readings.c: gives sleeps the readings taken in them; then the others those of like sleeps.
void sleep_readings_assign(stretch_list *stretches, const reading_list *sleeps);
void sleep_readings_lend(stretch_list *stretches, const struct strata *strata, int64_t period_ns);

// estimated_states.c: corrects the fallback's states where the edge of a span contradicts them.
void estimated_states_correct(stretch_list *stretches, const reading_list *samples,
                              size_t stratum_count, int64_t period_ns);

// A part of a stratum's running time, measured with all other time left out.
struct running_cell {
    int64_t end_ns;
    int64_t sample_ns;                  // Where its sample lies.
    const struct stack_reading *sample; // NULL for time that no sample stands for.
};

typedef VECTOR(struct running_cell) running_cell_list;

// running_cells.c: fills a list for each stratum. Its last cell has no end.
void running_cells_divide(const stretch_list *stretches, const reading_list *samples,
                          bool sees_kernel_time, running_cell_list *cells, size_t stratum_count);

// stretches.h: the steps of `sampled_thread_build`. A stretch is a time in one state.
#pragma once
#include "import/recording/sampled_thread.h"

struct stretch {
    int64_t start_ns, end_ns;
    const struct stack_reading *reading; // For a sleep; NULL if none stands for it.
    stack_id call;                       // For a sleep: the stack of the known call around it.
    uint8_t state;                       // enum thread_state
    bool is_sampled;                     // Samples stand for its time.
    bool is_borrowed;
    bool is_unfinished; // The recording ended first.
};

typedef VECTOR(struct stretch) stretch_list;

// Gives each sleep its reading. All lists are in order of time.
void sleep_readings_assign(stretch_list *stretches, const struct sampled_thread *sampled,
                           int64_t period_ns);

// A part of a thread's running time, measured with its other states left out.
struct running_cell {
    int64_t end_ns;
    int64_t sample_ns;                  // Where its sample lies.
    const struct stack_reading *sample; // NULL for time that no sample stands for.
};

typedef VECTOR(struct running_cell) running_cell_list;

// The last cell has no end.
void running_cells_divide(const stretch_list *stretches, const reading_list *samples,
                          bool sees_kernel_time, running_cell_list *cells);

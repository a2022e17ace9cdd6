// samples.h: turns perf's samples into activities: which event is read, and what time one stands
// for.
#pragma once
#include "model/builder.h"

struct perf_sample {
    int64_t time_ns, period; // NO_NUMBER where `-F` left them out.
    int64_t offset;          // In the file.
    uint32_t thread;
    string_id event;
    stack_id stack;
    bool is_in_burst; // Set by `perf_samples_add`.
};

typedef VECTOR(struct perf_sample) perf_sample_list;

// Sets the trace's abilities too. The list must not be empty, and is changed.
void perf_samples_add(struct trace *trace, perf_sample_list *samples);

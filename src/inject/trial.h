// trial.h: one run with one fault, and its outcome.
#pragma once
#include "inject/reference.h"
#include "recording/step_records.h"

enum { VALUE_TEXT_BYTES = 2 * REGISTER_MAX_BYTES + 3 };

// Text that is unknown is empty.
struct trial_report {
    int64_t number, sequence, bit, distance;
    enum recorded_outcome outcome;
    char register_name[8], fate[16], cause[128];
    char before[VALUE_TEXT_BYTES], after[VALUE_TEXT_BYTES];
};

// `run` is newly initialised. An error means that lanewise or the debugger failed, or that the run
// was cancelled: there is then no outcome.
MUST_CHECK struct error *trial_run(struct run *run, const struct reference *reference,
                                   const struct fault *fault, struct trial_report *report);

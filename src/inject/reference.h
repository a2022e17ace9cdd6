// reference.h: what two clean runs agree on, by which every trial is planned and judged.
#pragma once
#include "inject/plan.h"
#include "inject/run.h"
#include "recorder/step_recording.h"

struct reference {
    struct plan plan;
    int exit_status;
    digest_list digests;
    bool compares_stdout;
    struct expense stepped, free_running, check; // Of a clean run: all of it; without the stepping.
};

// Records the first clean run's steps. Fails, with the reason, if the runs disagree or give
// nothing to corrupt.
MUST_CHECK struct error *reference_init(struct reference *reference, struct bench *bench,
                                        struct step_recording *recording);
void reference_deinit(struct reference *reference);

// Before each later run: removes the compared files that have absolute paths, and so lie outside
// the run's own folder. The first run was seen to write them.
void reference_clear_shared_files(const struct fence *fence);

// The name of the first output that differs from the reference's, or NULL.
const char *reference_find_difference(const struct reference *reference,
                                      const struct inject_request *request,
                                      const digest_list *digests);

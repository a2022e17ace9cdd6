// fate.h: follows a corrupted value until an instruction reads it, or none can any more.
#pragma once
#include "source/step/stepper.h"

struct fate {
    const char *word; // "read", "overwritten", "unused" or "unchanged"; NULL if none was seen.
    int64_t distance; // In instructions after the fault; 0 if none.
};

// Steps the thread a bounded way on from where `target` was changed.
MUST_CHECK struct error *fate_follow(struct stepper *stepper, const struct register_use *target,
                                     const struct register_value *before,
                                     const struct register_value *after, struct fate *fate);

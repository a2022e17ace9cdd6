// stepping.h: the options that `step` and `inject` share.
#pragma once
#include "base/clock.h"
#include "cli/options.h"
#include "source/step/request.h"

#define STEP_REQUEST_DEFAULTS                                       \
    {                                                               \
        .max_steps = 1000000, .debugger_timeout_ns = 20 * SECOND_NS \
    }

// Fills a `struct step_request`.
extern const struct option_spec stepping_options[];

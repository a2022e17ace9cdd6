// engine.h: one way to step a thread. Each function is as described in stepper.h.
#pragma once
#include "source/step/stepper.h"

struct step_engine {
    const char *name;
    size_t state_size; // `stepper->state` starts as that many zeroed bytes.
    struct error *(*reach)(struct stepper *stepper);
    struct error *(*step)(struct stepper *stepper, struct executed *executed);
    // Optional.
    struct error *(*leap)(struct stepper *stepper, uint64_t address, int64_t visits,
                          bool *has_leapt);
    struct error *(*write)(struct stepper *stepper, const struct register_use *use,
                           const struct register_value *value);
    struct error *(*release)(struct stepper *stepper);
    void (*close)(struct stepper *stepper);
};

extern const struct step_engine ptrace_engine, gdb_engine, cuda_engine;

// The error for a start that never came. `reason` is an error too, and is consumed.
MUST_CHECK struct error *engine_fail_to_reach(struct stepper *stepper, struct error *reason);

// The bytes of a register of up to 64 bits that `use` covers, and the register with them changed.
struct register_value register_value_extract(const struct register_use *use, uint64_t whole);
uint64_t register_value_insert(const struct register_use *use, uint64_t whole,
                               const struct register_value *value);

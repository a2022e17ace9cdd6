// steps.h: the rows of a trace that come from stepping and from fault injection.
#pragma once
#include "model/host.h"

// One executed instruction. Its row number is its sequence.
struct step {
    uint64_t address;
    uint32_t thread;
    frame_id frame;
    string_id instruction;
    arguments_id writes; // Register names, with their new values.
};

enum trial_outcome {
    OUTCOME_MASKED,
    OUTCOME_SDC,
    OUTCOME_DETECTED,
    OUTCOME_CRASH,
    OUTCOME_HANG,
    OUTCOME_NOT_REACHED,
};

struct trial {
    int64_t number, sequence;
    string_id register_name;
    int32_t bit;          // Negative where the model flips no single place.
    uint8_t outcome;      // enum trial_outcome
    arguments_id details; // Whatever else explains the outcome.
};

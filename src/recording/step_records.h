// step_records.h: the layouts of the records of `step` and `inject`. See records.h.
//
// In such a recording time counts instructions: it starts at 0, and each step takes one unit.
#pragma once
#include <stdint.h>

enum step_record_type {
    RECORD_STEP = 80,
    RECORD_REGISTER = 81,
    RECORD_CAMPAIGN = 82,
    RECORD_TRIAL = 83,
    RECORD_LAST_STEP_TYPE = 95,
};

// `address` is the process's own, and `stack` ends at the instruction.
struct record_step {
    int64_t sequence, thread, address, stack, instruction;
};

enum recorded_value { RECORDED_NO_VALUE, RECORDED_NUMBER, RECORDED_TEXT };

// A register that a step wrote. One of more than 64 bits is hexadecimal text.
struct record_register {
    int64_t sequence, name, type, value;
};

// What decides which trials a file holds, and how they are judged.
struct record_campaign {
    int64_t seed, model, trial_count, shard, shard_count, reference_hash, judgement_hash;
};

enum recorded_outcome {
    RECORDED_MASKED,
    RECORDED_SDC,
    RECORDED_DETECTED,
    RECORDED_CRASH,
    RECORDED_HANG,
    RECORDED_NOT_REACHED,
    RECORDED_OUTCOME_COUNT,
};

struct record_trial {
    int64_t number, sequence, register_name, bit, outcome;
    int64_t fate, distance; // What first became of the value, that many instructions later.
    int64_t before, after;  // The value, as hexadecimal text.
    int64_t cause;
};

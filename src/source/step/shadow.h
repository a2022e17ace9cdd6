// shadow.h: executes a stepped thread's simplest instructions here, on a copy of its registers.
//
// A single step costs a trap and two context switches, thousands of times what an addition does.
// But an instruction that only computes on registers gives the same result wherever it runs, and no
// other thread can tell. Its own bytes run on the same processor: nothing is emulated but branches.
#pragma once
#include "source/step/host_walk.h"
#include "target/debug/cpu_state.h"

// Zeroed is empty.
struct shadow {
    uint8_t *writable;
    const uint8_t *executable; // The same memory.
    size_t used;
    bool has_tried_mapping;
};

void shadow_deinit(struct shadow *shadow);

// Returns false, having done nothing, if the thread itself must execute the instruction.
bool shadow_execute(struct shadow *shadow, struct host_code *code, struct cpu_state *state);

// host_walk.h: what both host engines keep as a thread steps: its decoded code, its callers, and
// whether the function that it began in has returned.
#pragma once
#include "source/step/stepper.h"

struct host_code {
    struct instruction instruction;
    uint8_t bytes[INSTRUCTION_MAX_BYTES];
    bool is_from_file; // Unlike generated code, it changes only if a system call changes it.
    uint64_t offset;
    uint64_t checked_epoch;
    int64_t location;
    const uint8_t *local_copy; // For the engine's use; NULL until it sets one.
};

struct host_walk {
    struct stepper *stepper;
    pid_t tid;
    struct address_space space;
    struct map code; // From an address to a struct host_code.
    uint64_t epoch;  // Counts system calls.
    VECTOR(struct walk_caller {
        uint64_t slot; // Holds the address to return to.
        int64_t stack;
    }) callers;
    bool needs_unwinding;
    uint64_t first_slot, stack_end; // Of the function that it began in, and of its stack.
};

// `registers` are those at the first instruction.
void host_walk_init(struct host_walk *walk, struct stepper *stepper, pid_t tid,
                    const struct registers *registers);
void host_walk_deinit(struct host_walk *walk);

// Finds the callers afresh. Do it whenever `needs_unwinding` is set.
void host_walk_unwind(struct host_walk *walk, const struct registers *registers);

// Describes the instruction at `stepper->address`, all but its effects. The result is valid until
// the next call.
struct host_code *host_walk_prepare(struct host_walk *walk, struct executed *executed);

// Notes that it ran, and where that left the thread.
void host_walk_advance(struct host_walk *walk, const struct executed *executed, uint64_t address,
                       uint64_t stack_pointer);

// Notes that something other than an instruction, such as a signal, has moved the thread.
void host_walk_jump(struct host_walk *walk, uint64_t address);

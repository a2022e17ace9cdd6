// debugger.h: a conversation with gdb or cuda-gdb over the machine interface, about one program.
//
// Any call fails if the debugger dies, or falls silent for too long while the program is not the
// one that keeps it waiting.
#pragma once
#include "codec/mi.h"
#include "source/step/stepper.h"

#define DEBUGGER_COMMAND MUST_CHECK __attribute__((format(printf, 2, 3)))

struct debugger {
    struct stepper *stepper;
    const char *name;
    pid_t pid;
    int socket;
    bool is_broken;
    bool owes_trap; // The program raised SIGTRAP, though the debugger does not know it.
    uint64_t token;
    struct buffer input; // From `consumed` on, not yet parsed.
    size_t consumed;
    char last_words[200];
    struct mi_record reply; // To the last command.
    struct mi_record stop;  // The last time that the program stopped.
};

// Starts the debugger that the user named, else `usual_name`, but not yet the program.
MUST_CHECK struct error *debugger_init(struct debugger *debugger, struct stepper *stepper,
                                       const char *usual_name);

// Ends the debugger, and the program if it still runs.
void debugger_deinit(struct debugger *debugger);

// Sends a command and waits for its reply. A refusal is an error...
DEBUGGER_COMMAND struct error *debugger_ask(struct debugger *debugger, const char *format, ...);

// ...except here, where `debugger_was_refused` tells.
DEBUGGER_COMMAND struct error *debugger_try(struct debugger *debugger, const char *format, ...);
bool debugger_was_refused(const struct debugger *debugger);

// Sends a command that runs the program, and waits until it stops or ends. With `is_brief`, the
// program itself cannot be the reason for a long silence.
MUST_CHECK struct error *debugger_run(struct debugger *debugger, const char *command,
                                      bool is_brief);

// Whether the program last stopped for a SIGTRAP of its own, which the debugger would keep from it.
bool debugger_holds_own_trap(const struct debugger *debugger);

// Runs the program until it stops or ends, and gives it such a signal.
MUST_CHECK struct error *debugger_continue(struct debugger *debugger);

// Whether the program last stopped for that reason, such as "breakpoint-hit".
bool debugger_stopped_for(const struct debugger *debugger, const char *reason);

// Evaluates an expression whose value is an integer, or an array of `count`.
MUST_CHECK struct error *debugger_evaluate(struct debugger *debugger, const char *expression,
                                           uint64_t *values, size_t count);

// Removes the breakpoints, and runs the program until it ends or its device faults.
MUST_CHECK struct error *debugger_release(struct debugger *debugger);

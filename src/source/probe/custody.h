// custody.h: which threads the tracer stays attached to.
//
// Every thread of a process, until the recorder says that the process has gates (gates.h). From
// then on, only a thread that is between a gate and the event that the gate foretold. The rest are
// let go at their next stop. A new process or program starts without gates.
#pragma once
#include "source/probe/gates.h"
#include "target/debug/traced_tree.h"

// It must stay where it is.
struct custody {
    struct traced_tree *tree;
    struct map processes;
    struct map awaited; // From a tid to the gates that it has passed: bits of `enum gate_kind`.
};

void custody_init(struct custody *custody, struct traced_tree *tree);
void custody_deinit(struct custody *custody);

// Before a gated process can count as not gated, all of its threads must be seized again.
void custody_set_gated(struct custody *custody, pid_t pid, bool is_gated);
bool custody_is_gated(const struct custody *custody, pid_t pid);

// Takes a thread that waits at a gate. Returns false if what it does next will go unseen.
bool custody_take(struct custody *custody, const struct gate_visit *visit);

// To be told of every stop. Returns true for the one that follows the loader's gate.
bool custody_note_stop(struct custody *custody, const struct traced_event *event);

// To be asked now and then of a gated process, whose first thread may be cancelled, and so end
// without passing a gate. Returns true once for each.
bool custody_has_lost_leader(struct custody *custody, pid_t pid);

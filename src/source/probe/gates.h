// gates.h: lets BPF follow a tree of processes, so that none of them is traced or holds a trap.
//
// The kernel ties a uprobe to one process. So a child, a new program or a new library needs probes
// of its own, and must wait until it has them. A tracer that stays attached sees all three. But it
// needs a trap in the loader, which kills the program if the tracer dies; and it keeps debuggers
// out, and lets ignored signals cut system calls short.
//
// A gate is a uprobe on a function that leads to one of those events. Its program writes to a ring
// which thread has come, and spins until the ring's reader has passed that record. In that moment
// the tracer attaches to the one thread, and it lets go again after the event. For a fork:
//
//     thread     enters fork(), and waits at the gate
//     tracer     attaches to the thread, and moves the ring's reading place
//     thread     forks; the kernel stops it and its child
//     recorder   gives the child its probes and its gates
//     tracer     detaches from both
//
// Whoever is killed in the middle of this, the program goes on: the kernel undoes uprobes and
// ptrace by itself, and the wait has a limit. Once that has run out, no thread waits again until
// the ring has been read.
#pragma once
#include "base/clock.h"
#include "binary/binary.h"
#include "source/probe/bpf_probes.h"

// As bits, since a thread may be past several.
enum gate_kind { GATE_FORK = 1, GATE_EXEC = 2, GATE_THREAD_EXIT = 4, GATE_LOADER = 8 };

// What a gate writes.
struct gate_visit {
    int64_t time_ns;
    int32_t tid, unused;
    uint32_t kind; // enum gate_kind
    int32_t pid;
};

// Zeroed is unset.
struct gates {
    struct bpf_ring ring;
    int program;
    int stall; // A map of one number: the reading place at which a wait ran out, plus 1.
};

// Returns false, and leaves nothing to free, if this kernel or our rights do not allow gates.
bool gates_init(struct gates *gates, const struct bpf_probes *bpf);
void gates_deinit(struct gates *gates);

// Fills `sites`, which must be empty, with the gates that a file needs. `loader_hook` may be 0.
// Returns false if they do not fit.
bool gates_find(const struct gates *gates, const struct binary *binary, uint64_t loader_hook,
                struct bpf_sites *sites);

// Whether that thread may have given up waiting, or is about to. So may those after it, then.
bool gate_visit_is_stale(const struct gate_visit *visit);

// Lets every thread pass from now on. Call it once nobody reads the ring.
void gates_open_for_good(const struct gates *gates);

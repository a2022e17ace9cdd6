// signal_relay.h: passes the signals that are sent to lanewise on to the program that it launched,
// unless they reached the program too.
//
// A signal does not say whom else it went to. So a helper process, the witness, stands beside the
// program: in its process group and its control group, and with its command line. What is sent to
// the group, to each process of a job in turn, or by `pkill -f`, reaches the witness as well, and
// is not passed on. What reaches only lanewise is, once the witness has had a moment to speak.
//
//     kill -TERM LANEWISE     we get it, the witness does not     passed on
//     kill -TERM -GROUP       we and the witness get it           the program has it already
//
// The relay has a thread of its own, so that no other work of ours delays a signal.
#pragma once
#include "base/vector.h"
#include "target/helper_process.h"

#include <pthread.h>
#include <signal.h>

struct signal_relay {
    pid_t program; // 0 while the relay is not running.
    pthread_t thread;
    bool has_thread;
    int arrivals, bell; // A signalfd, and an eventfd that ends the thread.
    struct helper_process witness;
    bool is_witness_apart; // It has left our process group, as the program did.
    pid_t borrower;        // See terminal_loan.h.

    VECTOR(struct held_signal {
        int number;
        union sigval value;
        bool is_from_program;
        int64_t due_ns;
    }) held;
    int64_t arrived_ns[NSIG], reported_ns[NSIG]; // When each last came to us, and to the witness.
    int64_t witnessed_ns[NSIG];                  // The latter, until our own copy has come.
};

// Adds the signals that are passed on to a set. They must be blocked in every thread.
void signal_relay_add_signals(sigset_t *set);

MUST_CHECK struct error *signal_relay_init(struct signal_relay *relay, pid_t program,
                                           char *const *command);

// Call it as soon as the program is reaped, since its id is then free. May be called twice.
void signal_relay_deinit(struct signal_relay *relay);

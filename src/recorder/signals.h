// signals.h: turns the signals that concern a recorder into a descriptor to wait on.
#pragma once
#include "base/error.h"

#include <signal.h>

struct signals {
    int descriptor;
    sigset_t original_mask; // For a launched program.
    bool is_active, ignored_children;
};

// Also holds back SIGPIPE and SIGXFSZ, so that a failed write is an error and not our end.
MUST_CHECK struct error *signals_init(struct signals *signals);
void signals_deinit(struct signals *signals);

// From now on no signal is a request to stop: see signal_relay.h.
void signals_leave_to_relay(struct signals *signals);

// In a child, before exec: undoes what the mask does not cover.
void signals_prepare_child(const struct signals *signals);

struct signal_news {
    bool has_child_changed;
    int stop_signal;       // The last request to stop; or 0.
    bool is_from_terminal; // It came from Ctrl-C, and so went to a launched program too.
};

// Takes all that have arrived, without waiting.
struct signal_news signals_take(struct signals *signals);

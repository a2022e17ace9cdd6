// tracing.h: turns the agent's activity records on and off, and tells the recorder of the time in
// which they are off. turns.h decides when, and lets only one thread do so at a time.
#pragma once
#include "cuda/cupti.h"

enum tracing_state {
    TRACING_OFF,
    TRACING_CHANGING, // Work that is launched now may or may not get a record.
    TRACING_ON,
};

extern _Atomic(enum tracing_state) tracing_state;

// Returns CUPTI's result. After a failure nothing is left on.
int tracing_start(void);

// Leaves no kind on and no buffer of ours in CUPTI, so work that has not ended loses its times.
// `cause` is a few words for the user.
void tracing_stop(const char *cause);

// Device work may be missing from now on. NULL says that no more will be. Not between
// `agent_enter` and `agent_leave`.
void tracing_report_unseen(const char *cause);

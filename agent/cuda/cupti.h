// cupti.h: the process's one libcupti, and what the files of the CUDA agent share.
//
// CUPTI holds locks of its own while it calls us, so no lock that our callbacks take is held across
// a call to it.
#pragma once
#include "core/agent.h"
#include "cuda/cupti_abi.h"

#define CUDA_SEND(thread, type, ...) AGENT_SEND(thread, INTERFACE_CUDA, type, __VA_ARGS__)

// Set by `cupti_load`, and constant from then on.
extern void *cupti_library;
extern struct cupti_functions cupti; // The originals, whatever guest.h redirects.
extern uint32_t cupti_version;
extern const char *cupti_path;

// Once set, CUPTI is not called again and its callbacks are ignored: after it has failed for good,
// and in the child of a fork, where a flush would wait for ever.
extern atomic_bool cupti_is_abandoned;

// Returns false, having told the user why.
bool cupti_load(void);

const char *cupti_describe(int result);

// One line for the user. Not between `agent_enter` and `agent_leave`.
__attribute__((format(printf, 1, 2))) void cupti_remark(const char *format, ...);

// CUPTI's correlations have 32 bits, which a program that polls can use up within an hour. This
// gives the nearest to the latest that has those low bits. 0, for none, stays 0.
int64_t cupti_widen(uint32_t correlation);

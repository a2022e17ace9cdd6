// strays.h: counts the processes whose events cannot reach us, so that none is lost in silence.
//
// Such a process cannot say so. One that is kept off by its seccomp filter takes a token (see
// recording/channel_address.h). The others are found from outside, in /proc:
//
//     the agent is mapped, but no channel     it could not reach us: other namespaces, or it lacks
//                                             CHANNEL_VARIABLE
//     NVTX's code is mapped, but no agent,    it would never load the agent, as under `env -i`
//     and the variable or the file is missing
//
// Mappings are slow to read, so they are read only of processes whose variables, namespaces or
// filters differ from what we gave the program. A process that ends before the first look is judged
// by the mappings that the sampler saw, if any.
#pragma once
#include "source/source.h"

struct strays {
    struct session *session;
    const char *library;  // The agent's path.
    bool expects_nvtx;    // The program was given NVTX's variable.
    int64_t filter_count; // As many as agents accept.

    int tokens; // The reading end of a pipe.
    int64_t token_count, counted_sandboxed, seen_sandboxed;
    VECTOR(struct suspect) suspects;
    struct map has_nvtx; // By a module's number.
    int64_t last_process_number, began_ns, next_search_ns;
    const struct module *unjudged; // Has NVTX, and ran in a process that ended unseen.
};

// Set the fields above the gap first. `strays_deinit` is needed even after an error.
MUST_CHECK struct error *strays_init(struct strays *strays);
void strays_deinit(struct strays *strays);

// The process has greeted us.
void strays_acquit(struct strays *strays, pid_t pid);

// Each writes the losses that are certain by now. Hear all greetings before the last.
void strays_tick(struct strays *strays, int64_t now_ns);
void strays_finish(struct strays *strays, bool has_heard_nvtx);

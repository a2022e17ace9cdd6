// sampler.h: the two ways to sample wall-clock stacks. Both write the same records.
#pragma once
#include "source/source.h"

struct sampler {
    const char *name;
    // Covers every thread of the session's roots and their descendants, from now on. If it fails,
    // it has written nothing and has no state to stop.
    struct error *(*start)(struct session *session, void **state);
    void (*tick)(void *state, int64_t now_ns);
    void (*child_changed)(void *state); // Optional.
    void (*stop)(void *state);
};

// Perf events: it never stops the program.
extern const struct sampler perf_sampler;

// Where those are refused: /proc for sleeping threads, and a brief ptrace stop for running ones.
extern const struct sampler polling_sampler;

static inline int64_t sampler_period_ns(const struct session *session)
{
    return (int64_t)(1e9 / session->request->rate_hz);
}

// Whether a launched program has yet to call exec, and so is still a copy of lanewise.
static inline bool sampler_precedes_exec(const struct session *session)
{
    return session->request->command && !session->request->delay_ns;
}

// The roots, and unless the request says otherwise their descendants.
void sampler_list_processes(const struct session *session, pid_list *out);

void sampler_write_state(struct writer *writer, const struct live_thread *thread,
                         enum recorded_state state, int64_t time_ns);

// Says, once for each message, that a process cannot be seen into.
void sampler_remark_hidden(struct writer *writer, const struct live_thread *thread);

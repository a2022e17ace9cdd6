// doctor.h: what works on this machine, what does not, and what would fix it.
//
// A check tries the mechanism itself where it can do so on a process of its own.
#pragma once
#include "base/buffer.h"

enum health {
    HEALTH_OK,
    HEALTH_LIMITED, // It works, in a poorer way.
    HEALTH_ABSENT,  // There is nothing here that it would apply to, or an optional tool is missing.
    HEALTH_BROKEN,
};

struct diagnosis {
    enum health health;
    struct buffer detail;
    const char *cure; // A command, or NULL.
};

struct health_check {
    const char *name;
    void (*run)(struct diagnosis *diagnosis);
};

// Ends with an entry that has no name.
extern const struct health_check health_checks[];

__attribute__((format(printf, 4, 5))) void diagnose(struct diagnosis *diagnosis, enum health health,
                                                    const char *cure, const char *format, ...);

void check_process_view(struct diagnosis *diagnosis);
void check_perf_events(struct diagnosis *diagnosis);
void check_timer_sampler(struct diagnosis *diagnosis);
void check_ptrace_sampler(struct diagnosis *diagnosis);
void check_attaching(struct diagnosis *diagnosis);
void check_agent(struct diagnosis *diagnosis);
void check_opencl(struct diagnosis *diagnosis);
void check_cuda(struct diagnosis *diagnosis);

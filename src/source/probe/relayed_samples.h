// relayed_samples.h: running stacks for the ptrace sampler, which cannot stop threads itself
// while the tracer has them. Zeroed is empty.
#pragma once
#include "source/probe/channel.h"
#include "source/source.h"

struct awaited_sample {
    pid_t tid;
    int64_t time_ns, weight_ns;
};

struct relayed_samples {
    VECTOR(struct awaited_sample) awaited;
    pid_list spared; // Those whose write a stop may have cut short.
};

void relayed_samples_deinit(struct relayed_samples *samples);

// Asks the tracer to stop the thread.
void relayed_samples_request(struct relayed_samples *samples, struct channel *tracer, pid_t tid,
                             int64_t weight_ns);

// Writes the samples that a thread, which is now held, was asked for.
void relayed_samples_write(struct relayed_samples *samples, struct capture *capture, pid_t tid,
                           const struct interruption *stop);

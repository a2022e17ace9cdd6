// sampled_thread.h: from one thread's changes of state and readings of its stack, to activities
// that cover its life.
//
// The changes give exactly how long it ran and slept; the readings say where. Running time goes to
// the nearest sample, counted in running time. A sleep has the stack that was read in it. One too
// short to be read has that of the nearest sleep of like length that was: the chance of a reading
// depends only on the length, so those are a fair sample of it. All this happens within each
// stratum (strata.h). Time that no reading stands for has the stack of the device call that it
// lies in, or else an empty one.
#pragma once
#include "import/recording/strata.h"
#include "recording/records.h"

struct state_point {
    int64_t time_ns;
    enum recorded_state state;
};

struct stack_reading {
    int64_t time_ns;
    int64_t extent_ns; // A sample's weight; for a sleep, how long the reading took.
    uint64_t lock_address;
    stack_id stack;
    string_id syscall;
    uint8_t unwind;    // enum unwind_quality
    uint8_t lock_kind; // enum recorded_lock
};

typedef VECTOR(struct stack_reading) reading_list;

struct sampled_thread {
    VECTOR(struct state_point) states; // As they were written.
    reading_list samples, sleeps;
    struct known_times known;
};

typedef VECTOR(struct sampled_thread) sampled_thread_list;

struct sampling_facts {
    struct interval extent;
    int64_t period_ns;
    bool sees_kernel_time;
    bool samples_runnable;
    bool is_polled;     // Changes of state have estimated times.
    double borrowed_ns; // Added to: blocked time whose stack is that of a like sleep.
};

void sampled_thread_keep_only_samples(struct sampled_thread *sampled);
void sampled_thread_deinit(struct sampled_thread *sampled);

// Appends activities in order of time, and a lock wait, with no holder yet, for each sleep on a
// lock. Leaves the samples in order of time.
void sampled_thread_build(struct sampled_thread *sampled, uint32_t thread,
                          struct sampling_facts *facts, struct trace *trace);

// usage.h: what a process and its descendants have used, and what their threads are doing now.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct usage {
    int64_t processor_ns; // Including that of the children that they have reaped.
    int64_t resident_bytes;
    bool is_working; // A thread is running, or waiting for a processor or a disk.
    bool is_held;    // A debugger has stopped a thread.
    bool is_asleep;  // A thread is waiting for something else.
};

// All zero for a process that is gone.
struct usage usage_measure(pid_t pid, bool with_descendants);

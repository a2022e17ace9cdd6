// machine_ticks.h: the processor's own counter of time, which is read several times faster than a
// clock. This is x86-64.
#pragma once
#include "base/machine.h"

// What the kernel calls the counter. It keeps time by it only if all processors agree on it.
#define MACHINE_TICKS_CLOCK_SOURCE "tsc"

static inline int64_t machine_read_ticks(void)
{
    return (int64_t)__builtin_ia32_rdtsc();
}

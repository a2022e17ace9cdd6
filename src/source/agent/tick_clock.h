// tick_clock.h: turns the times that agents read into the recording's.
//
// Where the kernel keeps time by the processor's counter, agents read that counter directly. We
// read it beside the clock now and then, and interpolate: so times keep their order.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TICK_CLOCK_CAPACITY = 1024 };

struct tick_clock {
    bool uses_ticks; // Else agents read the recording's clock, and nothing is converted.
    size_t count, recent;
    struct tick_reading {
        int64_t ticks, time_ns;
        uint64_t slope; // Nanoseconds for 2^32 ticks, since the reading before.
    } readings[TICK_CLOCK_CAPACITY];
};

void tick_clock_init(struct tick_clock *clock);

// Call it before converting what has just arrived.
void tick_clock_update(struct tick_clock *clock);

// A time before `tick_clock_init`, or in the future, becomes the nearest that is possible.
int64_t tick_clock_convert(struct tick_clock *clock, int64_t time);

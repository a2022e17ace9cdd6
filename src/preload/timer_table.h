// timer_table.h: where the timer library leaves its samples, for the recorder to read from outside.
//
// Nothing is shared. The library exports one table, with a row for each thread,
// and the recorder reads the table and the rows' rings as it reads any other memory of the program.
// So the program holds no descriptor, never waits, and cannot be written to by mistake.
//
// Only a row's own thread appends to its ring, and it writes over the oldest samples. A position is
// a count of bytes that only grows. Nothing here reaches a file, so any of it may change along with
// TIMER_MAGIC.
#pragma once
#include "base/machine.h"

#include <signal.h>
#include <stdatomic.h>

#define TIMER_LIBRARY "liblanewise-timer.so"
#define TIMER_TABLE_SYMBOL "lanewise_timer_table"
#define TIMER_MAGIC UINT64_C(0x6c616e6577697402)

enum {
    TIMER_ROW_LIMIT = 8192,
    TIMER_RING_BYTES = 1 << 20,
    TIMER_SAMPLE_LIMIT_BYTES = 64 << 10, // With its copy of the stack.
};

// Python's frames are in no sample, and must be read soon after it. So a process that runs Python
// sends the recorder this signal with each one. It harms no process that has taken over the id.
#define TIMER_CALL_SIGNAL SIGURG

enum timer_sample_flag {
    TIMER_SAMPLE_IS_FIRST = 1,     // A new timer fires at the kernel's next tick.
    TIMER_SAMPLE_ENDS_CALL = 2,    // It was held back until a system call returned.
    TIMER_SAMPLE_SKIPS_KERNEL = 4, // Its timer counts only time in user mode.
    TIMER_SAMPLE_IS_SHORT = 8,     // Memory that cannot be read ended the copy.
};

// `stack_bytes` of the stack follow, from the stack pointer up. They are whole words.
struct timer_sample {
    int64_t time_ns;
    int32_t tid;      // In the program's own namespace.
    int32_t overruns; // Further periods that passed before the signal came.
    uint32_t flags, stack_bytes;
    uint64_t registers[REGISTER_COUNT];
};

// A thread that has ended leaves its row, and the ring's position, to a later one.
struct timer_row {
    uint64_t ring;                 // Its address.
    _Atomic uint64_t end, samples; // The position after the last sample, and their number.
};

enum timer_state { TIMER_IS_OFF, TIMER_IS_ON, TIMER_MET_SANDBOX, TIMER_MET_LOCKING };

struct timer_header {
    uint64_t magic;
    int64_t birth_ns; // Differs after fork and after exec, when the rings begin again.
    int32_t pid;      // In its own namespace. A child of vfork sees its parent's table.
    _Atomic uint32_t state;
    _Atomic uint64_t row_count;
};

struct timer_table {
    struct timer_header header;
    struct timer_row rows[TIMER_ROW_LIMIT];
};

// Where the sample after `position` begins. None wraps around the ring's end.
static inline uint64_t timer_ring_align(uint64_t position)
{
    uint64_t room = TIMER_RING_BYTES - position % TIMER_RING_BYTES;
    return room < TIMER_SAMPLE_LIMIT_BYTES ? position + room : position;
}

// Whether the bytes from `position` on are whole, allowing for a sample that is being written.
static inline bool timer_ring_holds(uint64_t position, uint64_t end)
{
    return position <= end &&
           timer_ring_align(end) + TIMER_SAMPLE_LIMIT_BYTES - position <= TIMER_RING_BYTES;
}

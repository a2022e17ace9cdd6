// thread_stack.h: from a thread's registers to a stack in the recording.
#pragma once
#include "base/cursor.h"
#include "capture/capture.h"

struct thread_snapshot {
    struct registers registers;
    bool is_still;      // The thread is stopped or asleep, so its memory is of the same moment.
    struct cursor copy; // Otherwise: its stack as it was, from the stack pointer up.
    bool is_copy_short; // The copy ended before its limit, as it does at a page not yet touched.
    int64_t time_ns;    // When the copy was made.
};

struct recorded_stack {
    int64_t stack;
    enum recorded_unwind unwind;
};

struct recorded_stack thread_stack_record(struct capture *capture, struct live_thread *thread,
                                          const struct thread_snapshot *snapshot);

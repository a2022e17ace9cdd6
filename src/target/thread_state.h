// thread_state.h: what /proc says of a thread, without disturbing it.
#pragma once
#include "base/machine.h"

#include <sys/types.h>

// Two of a thread's files, kept open where descriptors allow, since opening costs more than
// reading.
struct thread_files {
    pid_t pid, tid;
    int syscall_file, schedule_file;
};

void thread_files_init(struct thread_files *files, pid_t pid, pid_t tid);
void thread_files_deinit(struct thread_files *files);

enum thread_sight {
    THREAD_IS_GONE,
    THREAD_IS_HIDDEN, // We may not look.
    THREAD_IS_AWAKE,
    THREAD_IS_ASLEEP,
    THREAD_IS_ASLEEP_UNSEEN, // This kernel does not show where.
};

// False under gVisor, which keeps no totals either.
bool thread_sleeps_are_readable(void);

struct thread_sleep {
    long syscall; // Negative outside one, as in a page fault.
    uint64_t arguments[6];
    struct registers registers; // Only the stack pointer and the program counter.
};

// Fills `sleep` only for THREAD_IS_ASLEEP.
enum thread_sight thread_read_sleep(struct thread_files *files, struct thread_sleep *sleep);

// The scheduler's totals. They lag for a thread that is on a processor or waiting for one.
struct thread_schedule {
    int64_t running_ns, runnable_ns, turns;
};

// The most by which the running total lags.
int64_t thread_schedule_lag_ns(void);

bool thread_schedules_are_kept(void);

// Returns false if the thread is gone.
bool thread_read_schedule(struct thread_files *files, struct thread_schedule *schedule);

// The letter that `ps` shows, such as R or S; 0 for a thread that is gone or on its way out.
char thread_read_state_letter(pid_t pid, pid_t tid);

// Whether a process has not called exec since its fork.
bool thread_is_fresh_fork(pid_t pid);

// Returns NULL for a number that this build does not know.
const char *syscall_name(long number);

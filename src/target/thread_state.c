#include "target/thread_state.h"

#include "target/process.h"

#include <sys/resource.h>
#include <unistd.h>

enum { LINE_BYTES = 512, KERNEL_FLAG_EXITING = 4, FIELDS_BEFORE_FLAGS = 5 };

void thread_files_init(struct thread_files *files, pid_t pid, pid_t tid)
{
    *files = (struct thread_files){pid, tid, -1, -1};
}

void thread_files_deinit(struct thread_files *files)
{
    descriptor_close(&files->syscall_file);
    descriptor_close(&files->schedule_file);
}

static bool is_descriptor_spare(int descriptor)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)descriptor < limit.rlim_cur / 2;
}

static bool read_line(const struct thread_files *files, int *descriptor, const char *name,
                      char line[LINE_BYTES])
{
    bool is_new = *descriptor < 0;
    if (is_new)
        *descriptor = process_open_file(files->pid, files->tid, name);
    ssize_t size = *descriptor < 0 ? -1 : pread(*descriptor, line, LINE_BYTES - 1, 0);
    if (size <= 0 || (is_new && !is_descriptor_spare(*descriptor)))
        descriptor_close(descriptor);
    line[size > 0 ? size : 0] = '\0';
    return size > 0;
}

// The file says "running", or "NUMBER ARGUMENT... SP PC", or "-1 SP PC".
enum thread_sight thread_read_sleep(struct thread_files *files, struct thread_sleep *sleep)
{
    char line[LINE_BYTES], *at = line;
    if (!read_line(files, &files->syscall_file, "syscall", line))
        return thread_read_state_letter(files->pid, files->tid) ? THREAD_IS_HIDDEN : THREAD_IS_GONE;
    if (line[0] == 'r')
        return THREAD_IS_AWAKE;
    *sleep = (struct thread_sleep){.syscall = strtol(at, &at, 10)};
    for (size_t i = 0; sleep->syscall >= 0 && i < COUNT_OF(sleep->arguments); i++)
        sleep->arguments[i] = strtoull(at, &at, 16);
    registers_set(&sleep->registers, REGISTER_STACK_POINTER, strtoull(at, &at, 16));
    registers_set(&sleep->registers, REGISTER_PROGRAM_COUNTER, strtoull(at, &at, 16));
    if (!sleep->registers.values[REGISTER_STACK_POINTER] &&
        !thread_read_state_letter(files->pid, files->tid))
        return THREAD_IS_GONE;
    return THREAD_IS_ASLEEP;
}

bool thread_read_schedule(struct thread_files *files, struct thread_schedule *schedule)
{
    char line[LINE_BYTES], *at = line;
    if (!read_line(files, &files->schedule_file, "schedstat", line))
        return false;
    schedule->running_ns = strtoll(at, &at, 10);
    schedule->runnable_ns = strtoll(at, &at, 10);
    schedule->turns = strtoll(at, &at, 10);
    return schedule->turns;
}

// "PID (NAME) STATE PARENT GROUP SESSION TERMINAL TERMINAL_GROUP FLAGS ...", and NAME may hold ")".
char thread_read_state_letter(pid_t pid, pid_t tid)
{
    char line[LINE_BYTES];
    AUTO_CLOSE int file = -1;
    read_line(&(struct thread_files){pid, tid}, &file, "stat", line);
    char *at = strrchr(line, ')');
    if (!at || strlen(at) < strlen(") S "))
        return 0;
    char letter = at[2];
    at += strlen(") S");
    for (int field = 0; field < FIELDS_BEFORE_FLAGS; field++)
        strtol(at, &at, 10);
    return (char)(strtoul(at, NULL, 10) & KERNEL_FLAG_EXITING ? 0 : letter);
}

const char *syscall_name(long number)
{
    static const char *const names[] = {
#include "syscall_names.inc"
    };
    return (unsigned long)number < COUNT_OF(names) ? names[number] : NULL;
}

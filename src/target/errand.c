// errand.c: success is told by a zero byte at the end of the pipe and not by the exit status, which
// the kernel discards if we were started with SIGCHLD ignored.
#include "target/errand.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static void become_expendable(pid_t parent)
{
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    file_write_all(score, "1000", strlen("1000"));
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

struct error *errand_start(struct errand *errand, void (*run)(void *context, int output),
                           void *context)
{
    int ends[2];
    *errand = (struct errand){.output = -1};
    if (pipe2(ends, O_CLOEXEC))
        return error_system("cannot make a pipe");
    errand->output = ends[0];
    AUTO_CLOSE int input = ends[1];
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return error_system("cannot start a process");
    if (!pid) {
        become_expendable(parent);
        run(context, input);
        _exit(!file_write_all(input, "", 1));
    }
    errand->pid = pid;
    return NULL;
}

// Returns false at the end of the pipe.
static bool read_more(struct errand *errand)
{
    char bytes[4096];
    ssize_t size = TEMP_FAILURE_RETRY(read(errand->output, bytes, sizeof bytes));
    if (size > 0)
        buffer_append(&errand->text, bytes, (size_t)size);
    return size > 0;
}

static enum errand_outcome conclude(struct errand *errand)
{
    TEMP_FAILURE_RETRY(waitpid(errand->pid, NULL, 0));
    errand->pid = 0;
    if (!errand->text.size || errand->text.bytes[errand->text.size - 1])
        return ERRAND_FAILED;
    errand->text.size--;
    return ERRAND_DONE;
}

enum errand_outcome errand_await(struct errand *errand, int64_t deadline_ns,
                                 const sigset_t *signals)
{
    AUTO_CLOSE int arrivals = signals ? signalfd(-1, signals, SFD_CLOEXEC) : -1;
    while (true) {
        struct pollfd ready[] = {{.fd = errand->output, .events = POLLIN},
                                 {.fd = arrivals, .events = POLLIN}};
        struct timespec patience = clock_timespec(MAX(deadline_ns - clock_now_ns(), 0));
        if (!ppoll(ready, COUNT_OF(ready), &patience, NULL))
            return ERRAND_LATE;
        if (ready[0].revents && !read_more(errand))
            return conclude(errand);
        if (ready[1].revents)
            return ERRAND_INTERRUPTED;
    }
}

void errand_deinit(struct errand *errand)
{
    if (errand->pid) {
        kill(errand->pid, SIGKILL);
        conclude(errand);
    }
    descriptor_close(&errand->output);
    buffer_deinit(&errand->text);
}

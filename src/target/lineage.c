#include "target/lineage.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_SEARCHED_IDS = 1024 };

static rlim_t own_mark(void)
{
    return ((rlim_t)1 << 62) + (rlim_t)getpid();
}

// It is the last word of /proc/loadavg.
static pid_t read_last_id(const struct lineage *lineage)
{
    char line[128] = "";
    const char *word =
        pread(lineage->counter_file, line, sizeof line - 1, 0) > 0 ? strrchr(line, ' ') : NULL;
    return word ? (pid_t)strtol(word, NULL, 10) : 0;
}

void lineage_deinit(struct lineage *lineage)
{
    if (lineage->has_marked)
        descriptor_close(&lineage->counter_file);
    lineage->has_marked = false;
}

void lineage_mark(struct lineage *lineage, pid_t pid)
{
    struct rlimit limit;
    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) ||
        prlimit(pid, RLIMIT_LOCKS, &(struct rlimit){own_mark(), limit.rlim_max}, NULL) ||
        lineage->has_marked)
        return;
    lineage->has_marked = true;
    lineage->counter_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    lineage->older = lineage->newer = read_last_id(lineage);
}

// Each id is tried twice, since one is given out a moment before its thread can be found.
void lineage_search(struct lineage *lineage, pid_list *out)
{
    if (!lineage->has_marked)
        return;
    pid_t last = read_last_id(lineage), first = lineage->older <= last ? lineage->older : 0;
    rlim_t mark = first < last ? own_mark() : 0;
    for (pid_t id = last; id > MAX(first, last - MAX_SEARCHED_IDS); id--) {
        struct rlimit limit;
        if (!prlimit(id, RLIMIT_LOCKS, NULL, &limit) && limit.rlim_cur == mark)
            VECTOR_PUSH(out, id);
    }
    lineage->older = lineage->newer;
    lineage->newer = last;
}

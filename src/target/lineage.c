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

void lineage_init(struct lineage *lineage)
{
    *lineage = (struct lineage){.counter_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    lineage->last_ids[0] = lineage->last_ids[1] = read_last_id(lineage);
}

void lineage_deinit(struct lineage *lineage)
{
    descriptor_close(&lineage->counter_file);
}

void lineage_mark(struct lineage *lineage, pid_t pid)
{
    struct rlimit limit;
    lineage->has_marked |=
        !prlimit(pid, RLIMIT_LOCKS, NULL, &limit) &&
        !prlimit(pid, RLIMIT_LOCKS, &(struct rlimit){own_mark(), limit.rlim_max}, NULL);
}

void lineage_refresh(struct lineage *lineage)
{
    lineage->last_ids[2] = lineage->last_ids[1];
    lineage->last_ids[1] = lineage->last_ids[0];
    lineage->last_ids[0] = read_last_id(lineage);
}

pid_t lineage_quiet_id(const struct lineage *lineage)
{
    return lineage->last_ids[0] == lineage->last_ids[2] ? lineage->last_ids[0] : 0;
}

// Each id is tried twice, since one is given out a moment before its thread can be found.
void lineage_search(const struct lineage *lineage, pid_list *out)
{
    pid_t last = lineage->last_ids[0], before = lineage->last_ids[2];
    pid_t first = MAX(before <= last ? before : 0, last - MAX_SEARCHED_IDS);
    for (pid_t id = last; lineage->has_marked && id > first; id--) {
        struct rlimit limit;
        if (!prlimit(id, RLIMIT_LOCKS, NULL, &limit) && limit.rlim_cur == own_mark())
            VECTOR_PUSH(out, id);
    }
}

#include "target/lineage.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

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
    VECTOR_FREE(&lineage->strangers);
    if (lineage->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void lineage_adopt_orphans(struct lineage *lineage)
{
    process_list_children(getpid(), getpid(), &lineage->strangers);
    lineage->adopts_orphans = !prctl(PR_SET_CHILD_SUBREAPER, 1);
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

static bool is_stranger(const struct lineage *lineage, pid_t pid)
{
    VECTOR_EACH (stranger, &lineage->strangers)
        if (*stranger == pid)
            return true;
    return false;
}

void lineage_search(const struct lineage *lineage, pid_list *out)
{
    AUTO_VECTOR pid_list children = {0};
    if (lineage->adopts_orphans)
        process_list_children(getpid(), getpid(), &children);
    VECTOR_EACH (child, &children)
        if (!is_stranger(lineage, *child))
            VECTOR_PUSH(out, *child);
}

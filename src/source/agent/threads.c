// threads.c: finds the threads that a program's messages name, even from another pid namespace.
#include "base/file.h"
#include "source/agent/lane.h"

enum { MAX_REMEMBERED_THREADS = 4096 };

// The last number of "NSpid:\t4711\t2".
pid_t thread_read_inner_id(pid_t pid, pid_t tid)
{
    SCOPED(buffer) status = {0};
    AUTO_FREE char *path = memory_format("/proc/%d/task/%d/status", pid, tid);
    error_free(file_read(path, &status));
    char *line = strstr(buffer_text(&status), "\nNSpid:\t");
    if (!line++)
        return 0;
    line[strcspn(line, "\n")] = '\0';
    return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
}

// Returns 0 for a thread of another namespace that has ended.
static pid_t find_own_tid(struct peer peer, pid_t inner_tid)
{
    if (peer.pid == peer.inner_pid)
        return inner_tid;
    if (inner_tid == peer.inner_pid)
        return peer.pid;
    AUTO_VECTOR pid_list tids = {0};
    process_list_threads(peer.pid, &tids);
    VECTOR_EACH (tid, &tids)
        if (thread_read_inner_id(peer.pid, *tid) == inner_tid)
            return *tid;
    return 0;
}

// A thread that cannot be found, or that is another process's, goes by the negative of its id.
struct live_thread *sender_find_thread(const struct sender *sender, int64_t inner_tid)
{
    struct census *census = &sender->intake->session->capture->census;
    pid_t claimed = (pid_t)(inner_tid & INT32_MAX), tid = find_own_tid(sender->peer, claimed);
    const struct live_thread *known = census_find_thread(census, tid);
    if (!tid || (known && !known->ended_ns && known->process->pid != sender->peer.pid))
        tid = -claimed;
    return census_thread(census, sender->peer.pid, tid);
}

bool sender_has_thread(const struct sender *sender, int64_t inner_tid)
{
    pid_t tid = find_own_tid(sender->peer, (pid_t)(inner_tid & INT32_MAX));
    const struct live_thread *known =
        census_find_thread(&sender->intake->session->capture->census, tid);
    return (known ? known->process->pid : process_of_thread(tid)) == sender->peer.pid;
}

int64_t sender_thread_number(struct sender *sender, int64_t inner_tid)
{
    if (sender->threads.count >= MAX_REMEMBERED_THREADS)
        map_deinit(&sender->threads);
    int64_t *number = map_ensure(&sender->threads, &inner_tid);
    if (!*number)
        *number = sender_find_thread(sender, inner_tid)->number;
    return *number;
}

#include "source/agent/forks.h"

#include "source/agent/lane.h"

static bool maps_channel(pid_t pid, ino_t inode)
{
    SCOPED(mapping_list) list = {0};
    if (mapping_list_init(&list, pid))
        VECTOR_EACH (mapping, &list.mappings)
            if (mapping->inode == inode && strstr(mapping->path, "memfd:" CHANNEL_FILE_NAME))
                return true;
    return false;
}

static void list_recorded(const struct session *session, pid_t founder, pid_list *out)
{
    VECTOR_PUSH(out, founder);
    VECTOR_EACH (root, &session->roots)
        if (*root != founder)
            VECTOR_PUSH(out, *root);
    process_add_descendants(out);
}

// So that no program can have us look into a stranger's process. Cheap tests come first.
static bool is_believable(const struct session *session, pid_t founder, ino_t inode, pid_t pid)
{
    if (census_find_thread(&session->capture->census, pid) || !process_is_alive(pid) ||
        process_read_status(pid, "\nPPid:") == founder || maps_channel(pid, inode))
        return true;
    AUTO_VECTOR pid_list recorded = {0};
    list_recorded(session, founder, &recorded);
    VECTOR_EACH (other, &recorded)
        if (*other == pid)
            return true;
    return false;
}

// Returns 0 if there is none.
static pid_t find_by_inner_pid(const struct session *session, pid_t founder, ino_t inode,
                               pid_t inner_pid)
{
    AUTO_VECTOR pid_list recorded = {0};
    list_recorded(session, founder, &recorded);
    VECTOR_EACH (pid, &recorded)
        if (*pid != founder && thread_read_inner_id(*pid, *pid) == inner_pid &&
            maps_channel(*pid, inode))
            return *pid;
    return 0;
}

struct peer forks_identify(const struct session *session, struct peer founder, ino_t inode,
                           const struct channel_author *author)
{
    pid_t claimed = author->pid & INT32_MAX, pid;
    if (author->is_in_new_namespace || founder.pid != founder.inner_pid)
        pid = find_by_inner_pid(session, founder.pid, inode, claimed);
    else
        pid = is_believable(session, founder.pid, inode, claimed) ? claimed : 0;
    return (struct peer){
        .pid = pid ? pid : -claimed, .inner_pid = claimed, .uid = founder.uid, .gid = founder.gid};
}

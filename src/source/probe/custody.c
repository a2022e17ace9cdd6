#include "source/probe/custody.h"

#include "target/thread_state.h"

// A process that is ending looks the same for a moment.
enum { LEADERLESS_SIGHTINGS = 2 };

struct process_custody {
    bool is_gated;
    uint64_t leaderless_count;
};

bool custody_is_gated(const struct custody *custody, pid_t pid)
{
    const struct process_custody *process = map_find(&custody->processes, &pid);
    return process && process->is_gated;
}

void custody_set_gated(struct custody *custody, pid_t pid, bool is_gated)
{
    if (is_gated != custody_is_gated(custody, pid))
        *(struct process_custody *)map_ensure(&custody->processes, &pid) =
            (struct process_custody){.is_gated = is_gated};
}

static bool keeps(void *context, pid_t pid, pid_t tid)
{
    const struct custody *custody = context;
    const uint32_t *awaited = map_find(&custody->awaited, &tid);
    return !custody_is_gated(custody, pid) || (awaited && *awaited);
}

void custody_init(struct custody *custody, struct traced_tree *tree)
{
    *custody = (struct custody){.tree = tree,
                                .processes = MAP_OF(pid_t, struct process_custody),
                                .awaited = MAP_OF(pid_t, uint32_t)};
    tree->keeps = keeps;
    tree->keeps_context = custody;
}

void custody_deinit(struct custody *custody)
{
    map_deinit(&custody->processes);
    map_deinit(&custody->awaited);
}

// Only the first thread's end matters, since uprobes are tied to it. At the loader's gate the event
// has happened already, so the thread is to stop before its next instruction.
bool custody_take(struct custody *custody, const struct gate_visit *visit)
{
    if (visit->kind == GATE_THREAD_EXIT && visit->tid != visit->pid)
        return true;
    if (!visit->tid)
        return false;
    bool was_traced = traced_tree_has(custody->tree, visit->tid);
    if (traced_tree_seize_thread(custody->tree, visit->pid, visit->tid))
        return !thread_read_state_letter(visit->pid, visit->tid); // It was killed meanwhile.
    uint32_t *awaited = map_ensure(&custody->awaited, &visit->tid);
    *awaited = (was_traced ? *awaited : 0) | visit->kind;
    if (visit->kind == GATE_LOADER)
        traced_tree_interrupt(custody->tree, visit->tid);
    return true;
}

bool custody_note_stop(struct custody *custody, const struct traced_event *event)
{
    bool is_new = event->kind == TRACED_BIRTH || event->kind == TRACED_EXEC;
    if (is_new)
        custody_set_gated(custody, event->pid, false);
    uint32_t *awaited = map_find(&custody->awaited, &event->tid);
    if (!awaited)
        return false;
    bool follows_loader = !is_new && *awaited & GATE_LOADER;
    *awaited &= is_new ? 0 : ~(uint32_t)(GATE_LOADER | (event->has_forked ? GATE_FORK : 0));
    return follows_loader;
}

static bool has_live_thread(pid_t pid)
{
    AUTO_VECTOR pid_list threads = {0};
    process_list_threads(pid, &threads);
    VECTOR_EACH (tid, &threads)
        if (thread_read_state_letter(pid, *tid))
            return true;
    return false;
}

bool custody_has_lost_leader(struct custody *custody, pid_t pid)
{
    struct process_custody *process = map_ensure(&custody->processes, &pid);
    bool is_leaderless = !thread_read_state_letter(pid, pid) && has_live_thread(pid);
    process->leaderless_count = is_leaderless ? process->leaderless_count + 1 : 0;
    return process->leaderless_count == LEADERLESS_SIGHTINGS;
}

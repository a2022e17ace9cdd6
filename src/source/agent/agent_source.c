// agent_source.c: device work and annotations, from the agents that a launched program loads.
#include "source/agent/injection.h"
#include "source/agent/link.h"

#include <errno.h>

static const int64_t MAINTENANCE_INTERVAL_NS = 200 * MILLISECOND_NS;

struct agents {
    struct intake intake;
    struct listener listener;
    bool is_listening;
    VECTOR(struct link *) links; // One for each process.
    int64_t maintained_ns;
};

static void remove_link(struct agents *agents, size_t index)
{
    link_free(agents->links.items[index]);
    agents->links.items[index] = agents->links.items[--agents->links.count];
}

static void read_links(void *state)
{
    struct agents *agents = state;
    for (size_t i = agents->links.count; i--;)
        if (!link_read(agents->links.items[i]))
            remove_link(agents, i);
}

static void add_link(void *state, struct peer peer, int memory)
{
    struct agents *agents = state;
    for (size_t i = agents->links.count; i--;)
        if (link_pid(agents->links.items[i]) == peer.pid) // It has become another program.
            remove_link(agents, i);
    struct link *link = link_new(&agents->intake, peer, memory);
    if (link) {
        VECTOR_PUSH(&agents->links, link);
        return;
    }
    agents->intake.loaded_interfaces = UINT32_MAX; // This is the explanation.
    writer_loss(agents->intake.session->writer,
                "processes could not share memory with lanewise, so their device and NVTX events "
                "were lost; raise the limits on file size, memory and open files (ulimit)",
                1);
}

static struct error *start_listening(struct agents *agents)
{
    agents->listener = (struct listener){agents->intake.session, add_link, read_links, agents};
    TRY(listener_init(&agents->listener));
    return injection_prepare(&agents->intake, &agents->listener);
}

static struct error *open_agents(struct session *session, void **state)
{
    if (session->request->gpu == GPU_NO_AGENT)
        return NULL;
    struct agents *agents = *state = memory_new(1, sizeof *agents);
    agents->intake.session = session;
    agents->intake.is_delayed = true;
    agents->intake.shapes = MAP_OF(struct recorded_shape, int64_t);
    tick_clock_init(&agents->intake.clock);
    if (!session->request->command)
        return NULL;
    struct error *error = start_listening(agents);
    agents->is_listening = !error;
    if (error) {
        writer_remark(session->writer, "device work and NVTX ranges are not recorded: %s",
                      error->message);
        agents->intake.loaded_interfaces = UINT32_MAX;
        listener_deinit(&agents->listener);
    }
    error_free(error);
    return NULL;
}

static struct error *begin_agents(void *state)
{
    struct agents *agents = state;
    read_links(agents);
    agents->intake.is_delayed = false;
    VECTOR_EACH (link, &agents->links)
        link_begin(*link);
    return NULL;
}

static void tick_agents(void *state, int64_t now_ns)
{
    struct agents *agents = state;
    read_links(agents);
    if (now_ns - agents->maintained_ns < MAINTENANCE_INTERVAL_NS)
        return;
    agents->maintained_ns = now_ns;
    tick_clock_update(&agents->intake.clock);
    for (size_t i = agents->links.count; i--;) {
        if (kill(link_pid(agents->links.items[i]), 0) && errno == ESRCH)
            remove_link(agents, i);
        else
            link_maintain(agents->links.items[i]);
    }
}

static void close_agents(void *state)
{
    struct agents *agents = state;
    if (agents->is_listening) {
        listener_poll(&agents->listener);
        listener_deinit(&agents->listener);
    }
    while (agents->links.count)
        remove_link(agents, agents->links.count - 1);
    injection_explain_absence(&agents->intake);
    VECTOR_FREE(&agents->links);
    map_deinit(&agents->intake.shapes);
    free(agents);
}

const struct source agent_source = {"agents", open_agents, .begin = begin_agents,
                                    .tick = tick_agents, .close = close_agents};

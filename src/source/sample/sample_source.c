// Chooses a sampler, and holds what the two share.
#include "source/sample/sampler.h"

struct sampling {
    struct session *session;
    const struct sampler *sampler; // NULL until it has started.
    void *state;
};

void sampler_list_processes(const struct session *session, pid_list *out)
{
    VECTOR_EACH (pid, &session->roots)
        VECTOR_PUSH(out, *pid);
    if (!session->request->ignores_children)
        process_add_descendants(out);
}

void sampler_write_state(struct writer *writer, const struct live_thread *thread,
                         enum recorded_state state, int64_t time_ns)
{
    RECORD_WRITE(writer, RECORD_STATE, (struct record_state){time_ns, thread->number, state});
}

void sampler_remark_hidden(struct writer *writer, const struct live_thread *thread)
{
    writer_remark(writer,
                  "some stacks of %s could not be read: it changed user or forbids "
                  "inspection; run lanewise with sudo to see them",
                  thread->name);
}

static struct error *open_sampling(struct session *session, void **state)
{
    if (session->request->sampler == SAMPLER_OFF) {
        writer_text_fact(session->writer, "sampler", "off");
        return NULL;
    }
    struct sampling *sampling = *state = memory_new(1, sizeof *sampling);
    sampling->session = session;
    return NULL;
}

static struct error *start_sampler(struct sampling *sampling, const struct sampler *sampler)
{
    TRY(sampler->start(sampling->session, &sampling->state));
    sampling->sampler = sampler;
    writer_text_fact(sampling->session->writer, "sampler", sampler->name);
    return NULL;
}

static struct error *begin_sampling(void *state)
{
    struct sampling *sampling = state;
    enum sampler_choice choice = sampling->session->request->sampler;
    if (choice != SAMPLER_PTRACE) {
        struct error *refusal = start_sampler(sampling, &perf_sampler);
        if (!refusal || choice == SAMPLER_PERF)
            return refusal;
        writer_text_fact(sampling->session->writer, "perf_refusal", refusal->message);
        error_free(refusal);
    }
    return start_sampler(sampling, &polling_sampler);
}

static void tick_sampling(void *state, int64_t now_ns)
{
    struct sampling *sampling = state;
    if (sampling->sampler)
        sampling->sampler->tick(sampling->state, now_ns);
}

static void notice_child(void *state)
{
    struct sampling *sampling = state;
    if (sampling->sampler && sampling->sampler->child_changed)
        sampling->sampler->child_changed(sampling->state);
}

static void close_sampling(void *state)
{
    struct sampling *sampling = state;
    if (sampling->sampler)
        sampling->sampler->stop(sampling->state);
    free(sampling);
}

const struct source sample_source = {
    .name = "sampler",
    .open = open_sampling,
    .begin = begin_sampling,
    .tick = tick_sampling,
    .child_changed = notice_child,
    .close = close_sampling,
};

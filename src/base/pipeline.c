#include "base/pipeline.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <assert.h>
#include <pthread.h>

struct pipeline {
    const struct pipeline_stages *stages;
    void *context;
    size_t slots;

    pthread_mutex_t lock; // Guards what follows, and is not held during a stage.
    pthread_cond_t changed;
    size_t filled, committed; // Counts of pieces.
    bool is_filling, is_committing, has_all_pieces, is_abandoned;
    bool is_ready[PIPELINE_MAX_SLOTS];
};

static size_t fill_next(struct pipeline *pipeline)
{
    size_t slot = pipeline->filled % pipeline->slots;
    pipeline->is_filling = true;
    pthread_mutex_unlock(&pipeline->lock);
    bool has_more = pipeline->stages->fill(pipeline->context, slot);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_filling = false;
    pipeline->has_all_pieces = !has_more;
    pipeline->filled++;
    pthread_cond_broadcast(&pipeline->changed);
    return slot;
}

static void work_on(struct pipeline *pipeline, size_t slot)
{
    pthread_mutex_unlock(&pipeline->lock);
    pipeline->stages->work(pipeline->context, slot);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_ready[slot] = true;
}

static void commit_next(struct pipeline *pipeline)
{
    size_t slot = pipeline->committed % pipeline->slots;
    pipeline->is_committing = true;
    pthread_mutex_unlock(&pipeline->lock);
    bool goes_on = pipeline->stages->commit(pipeline->context, slot);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_committing = pipeline->is_ready[slot] = false;
    pipeline->is_abandoned |= !goes_on;
    pipeline->committed++;
    pthread_cond_broadcast(&pipeline->changed);
}

// Takes stages until none is left. Is called, and returns, with the lock held.
static void take_stages(struct pipeline *pipeline)
{
    while (!pipeline->is_abandoned) {
        size_t in_flight = pipeline->filled - pipeline->committed;
        if (!pipeline->is_committing && pipeline->is_ready[pipeline->committed % pipeline->slots])
            commit_next(pipeline);
        else if (pipeline->has_all_pieces)
            break; // Whoever still works on a piece also commits what follows it.
        else if (!pipeline->is_filling && in_flight < pipeline->slots)
            work_on(pipeline, fill_next(pipeline));
        else
            pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    }
}

struct helper {
    struct pipeline *pipeline;
    bool is_done;
};

// If memory ran out in a stage, the others must not wait for its piece.
static void helper_deinit(struct helper *helper)
{
    struct pipeline *pipeline = helper->pipeline;
    if (!helper->is_done) {
        pthread_mutex_lock(&pipeline->lock);
        pipeline->is_abandoned = true;
        pthread_cond_broadcast(&pipeline->changed);
    }
    pthread_mutex_unlock(&pipeline->lock);
}

// The first job to begin takes up the piece that was filled before there were threads.
static void help(void *opaque, size_t job)
{
    SCOPED(helper) helper = {.pipeline = opaque};
    pthread_mutex_lock(&helper.pipeline->lock);
    if (!job)
        work_on(helper.pipeline, 0);
    take_stages(helper.pipeline);
    helper.is_done = true;
}

void pipeline_run(const struct pipeline_stages *stages, void *context, size_t threads)
{
    assert(threads >= 1 && threads <= PIPELINE_MAX_THREADS);
    struct pipeline pipeline = {.stages = stages,
                                .context = context,
                                .slots = threads > 1 ? 2 * threads : 1,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    pipeline.has_all_pieces = !stages->fill(context, pipeline.filled++);
    parallel_run(pipeline.has_all_pieces ? 1 : threads, threads, help, &pipeline);
}

#include "source/probe/closer.h"

enum { THREAD_LIMIT = 128 };

static void *close_all(void *context)
{
    descriptor_list *descriptors = context;
    VECTOR_EACH (descriptor, descriptors)
        descriptor_close(descriptor);
    VECTOR_FREE(descriptors);
    free(descriptors);
    return NULL;
}

static void forget_finished(struct closer *closer)
{
    for (size_t i = closer->threads.count; i--;)
        if (!pthread_tryjoin_np(closer->threads.items[i], NULL))
            closer->threads.items[i] = closer->threads.items[--closer->threads.count];
}

void closer_add(struct closer *closer, descriptor_list *descriptors)
{
    if (!descriptors->count) {
        VECTOR_FREE(descriptors);
        return;
    }
    descriptor_list *taken = memory_new(1, sizeof *taken);
    *taken = *descriptors;
    *descriptors = (descriptor_list){0};
    forget_finished(closer);
    pthread_t thread;
    if (closer->threads.count < THREAD_LIMIT && !pthread_create(&thread, NULL, close_all, taken))
        VECTOR_PUSH(&closer->threads, thread);
    else
        close_all(taken);
}

void closer_finish(struct closer *closer)
{
    VECTOR_EACH (thread, &closer->threads)
        pthread_join(*thread, NULL);
    VECTOR_FREE(&closer->threads);
}

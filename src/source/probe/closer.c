#include "source/probe/closer.h"

#include <sys/param.h>

enum { THREAD_LIMIT = 256, THREADS_PER_LIST = 16 };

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
    forget_finished(closer);
    for (size_t first = 0; first < MIN(descriptors->count, THREADS_PER_LIST); first++) {
        descriptor_list *share = memory_new(1, sizeof *share);
        for (size_t i = first; i < descriptors->count; i += THREADS_PER_LIST)
            VECTOR_PUSH(share, descriptors->items[i]);
        pthread_t thread;
        if (closer->threads.count < THREAD_LIMIT &&
            !pthread_create(&thread, NULL, close_all, share))
            VECTOR_PUSH(&closer->threads, thread);
        else
            close_all(share);
    }
    VECTOR_FREE(descriptors);
}

void closer_finish(struct closer *closer)
{
    VECTOR_EACH (thread, &closer->threads)
        pthread_join(*thread, NULL);
    VECTOR_FREE(&closer->threads);
}

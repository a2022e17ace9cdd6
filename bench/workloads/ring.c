// ring THREADS DEPTH PASSES: threads pass a token round a ring, and so switch as often as they can.
// Each works under a common lock, at the bottom of a deep stack.
#include "fixture.h"

#include <pthread.h>
#include <semaphore.h>

struct member {
    pthread_t thread;
    sem_t token;
    struct member *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long depth, laps;

static OWN_FRAME void pass_tokens(struct member *member, long frames_left)
{
    if (frames_left) {
        pass_tokens(member, frames_left - 1);
        return;
    }
    for (long lap = 0; lap < laps; lap++) {
        while (sem_wait(&member->token))
            continue;
        pthread_mutex_lock(&lock);
        sem_post(&member->next->token);
        burn_us(1);
        pthread_mutex_unlock(&lock);
    }
}

static void *run_member(void *member)
{
    pass_tokens(member, depth);
    return NULL;
}

int main(int count, char **words)
{
    size_t threads = (size_t)number_argument(count, words, 1, 2);
    depth = number_argument(count, words, 2, 10);
    laps = number_argument(count, words, 3, 100000) / (long)threads;
    struct member *members = calloc(threads, sizeof *members);
    for (size_t i = 0; i < threads; i++) {
        sem_init(&members[i].token, 0, i == 0);
        members[i].next = &members[(i + 1) % threads];
    }
    for (size_t i = 0; i < threads; i++)
        if (pthread_create(&members[i].thread, NULL, run_member, &members[i]))
            abort();
    for (size_t i = 0; i < threads; i++)
        pthread_join(members[i].thread, NULL);
    printf("{\"events\": %ld}\n", laps * (long)threads);
    free(members);
    return 0;
}

// crowd SLEEPERS MILLISECONDS: one busy thread among sleeping ones. Once the profiler has had time
// to meet them all, it measures the share of a core that its parent, the profiler, takes.
#include "fixture.h"

#include <pthread.h>

static void *sleep_forever(void *unused)
{
    while (pause())
        continue;
    return unused;
}

static long parent_processor_ns(void)
{
    clockid_t parent;
    struct timespec reading;
    if (clock_getcpuclockid(getppid(), &parent) || clock_gettime(parent, &reading))
        abort();
    return reading.tv_sec * 1000000000L + reading.tv_nsec;
}

int main(int count, char **words)
{
    long busy_us = 1000 * number_argument(count, words, 2, 1000);
    for (long left = number_argument(count, words, 1, 1000); left > 0; left--) {
        pthread_t sleeper;
        if (pthread_create(&sleeper, NULL, sleep_forever, NULL))
            abort();
    }
    burn_us(busy_us / 3);
    long elapsed_ns = 0, before_ns = parent_processor_ns();
    MEASURE(elapsed_ns, burn_us(busy_us));
    printf("{\"share\": %f}\n", (double)(parent_processor_ns() - before_ns) / (double)elapsed_ns);
    return 0;
}

// ranges COUNT: what an empty NVTX range costs, and what a reading of the clock does.
#include "fixture.h"

#include <nvtx3/nvToolsExt.h>

int main(int count, char **words)
{
    long ranges = number_argument(count, words, 1, 1000000), clock_ns = 0, spent_ns = 0;
    nvtxMarkA("the first call loads the profiler");
    MEASURE(clock_ns, for (long i = 0; i < ranges; i++) monotonic_ns());
    spent_ns -= monotonic_ns();
    for (long i = 0; i < ranges; i++) {
        nvtxRangePushA("nothing");
        nvtxRangePop();
    }
    spent_ns += monotonic_ns();
    printf("{\"events\": %ld, \"event_ns\": %f, \"clock_ns\": %f}\n", ranges,
           (double)spent_ns / (double)ranges, (double)clock_ns / (double)ranges);
    return 0;
}

// kernels.cuh: what the GPU test programs share. They also run against the simulated driver, for
// which a kernel's first argument is its duration.
#pragma once
#include "../fixtures/fixture.h"

#include <cuda_runtime.h>

#define MUST(...)                                                                              \
    do {                                                                                       \
        if (int error = (int)(__VA_ARGS__)) {                                                  \
            fprintf(stderr, "%s:%d: error %d: %s\n", __FILE__, __LINE__, error, #__VA_ARGS__); \
            exit(1);                                                                           \
        }                                                                                      \
    } while (0)

constexpr long MICROSECOND_NS = 1000, MILLISECOND_NS = 1000000;

__device__ inline long device_ns()
{
    long now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    return now_ns;
}

__device__ inline void last_for(long duration_ns)
{
    for (long start_ns = device_ns(); device_ns() - start_ns < duration_ns;)
        continue;
}

__global__ void spin(long duration_ns)
{
    last_for(duration_ns);
}

inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// The time for each of many launches, the least of a few tries, with the queue never full.
inline double measure_launch_ns(long count)
{
    constexpr long BATCH = 200;
    cudaStream_t stream = new_stream();
    long least_ns = INT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        long sum_ns = 0;
        for (long done = 0; done < count; done += BATCH) {
            MEASURE(sum_ns, for (long i = 0; i < BATCH; i++) spin<<<1, 1, 0, stream>>>(0));
            MUST(cudaStreamSynchronize(stream));
        }
        least_ns = sum_ns < least_ns ? sum_ns : least_ns;
    }
    return (double)least_ns / (double)((count + BATCH - 1) / BATCH * BATCH);
}

// stepped: kernels in which one thread's instructions are known. Prints a checksum of their work.
// nvcc: -O2 -lineinfo
#include <cstdio>

// Far more blocks than any device keeps resident.
enum { BLOCKS = 8192, THREADS = 128, COUNT = BLOCKS * THREADS };

__global__ void fill(unsigned *values)
{
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    values[index] = index;
}

// Each round crosses two barriers, and odd and even lanes take different sides of a branch.
__global__ void rotate(unsigned *values, int rounds)
{
    __shared__ unsigned shared[THREADS];
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x, value = values[index];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        shared[threadIdx.x] = value;
        __syncthreads();
        value = shared[(threadIdx.x + 33) % THREADS]; // Between the barriers.
        if (threadIdx.x % 2)
            value += 1000 / (value % 7 + 1);
        __syncthreads();
    }
    values[index] = value;
}

int main()
{
    static unsigned results[COUNT];
    unsigned *values;
    cudaMalloc(&values, sizeof results);
    fill<<<BLOCKS, THREADS>>>(values);
    rotate<<<BLOCKS, THREADS>>>(values, 2);
    rotate<<<BLOCKS, THREADS>>>(values, 3);
    cudaError_t error = cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost);
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver ? 77 : 1;
    }
    unsigned long long checksum = 0;
    for (unsigned result : results)
        checksum = checksum * 31 + result;
    printf("%llu\n", checksum);
}

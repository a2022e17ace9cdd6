// A training loop that starves its device. Each step reads a batch, prepares it on the host, and
// only then gives the device two short kernels. lanewise shows that the device mostly waits, and
// for which lines:
//
//     cc -O2 -g starved_device.c -o starved_device -lOpenCL
//     lanewise record -- ./starved_device
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Keeps a function a frame of its own, as it would be in a larger program.
#define STAGE __attribute__((noinline))

enum { STEPS = 150, BATCH_SIZE = 1 << 14 };

static const char *source = "kernel void relax(global float *values, int rounds) {"
                            "    float value = values[get_global_id(0)];"
                            "    for (int i = 0; i < rounds; i++)"
                            "        value = value * 0.99f + 0.01f;"
                            "    values[get_global_id(0)] = value;"
                            "}";

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem device_batch;
static float batch[BATCH_SIZE];

static void check(cl_int status, const char *action)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: OpenCL error %d\n", action, status);
        exit(1);
    }
}

static void open_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform (install pocl-opencl-icd)");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "open the device");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "make a queue");
    device_batch = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof batch, NULL, &status);
    check(status, "make a buffer");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the kernel");
    kernel = clCreateKernel(program, "relax", NULL);
    check(clSetKernelArg(kernel, 0, sizeof device_batch, &device_batch), "set up the kernel");
}

// A slow disk.
STAGE static void load_from_disk(void)
{
    if (usleep(2000))
        perror("interrupted");
}

// The main cost: work on one host thread, while the device has nothing to do.
STAGE static void prepare_batch(int step)
{
    for (int i = 0; i < BATCH_SIZE; i++) {
        float value = (float)(i + step);
        for (int round = 0; round < 600; round++)
            value = (value + 2 / (value + 1)) / 2;
        batch[i] = value;
    }
}

STAGE static void upload(void)
{
    check(
        clEnqueueWriteBuffer(queue, device_batch, CL_FALSE, 0, sizeof batch, batch, 0, NULL, NULL),
        "send the batch");
}

static inline __attribute__((always_inline)) void relax(int rounds)
{
    size_t size = BATCH_SIZE;
    check(clSetKernelArg(kernel, 1, sizeof rounds, &rounds), "set up the kernel");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL), "launch");
}

STAGE static void forward(void)
{
    relax(20);
}

STAGE static void backward(void)
{
    relax(60);
}

STAGE static float fetch_loss(void)
{
    float loss;
    check(clEnqueueReadBuffer(queue, device_batch, CL_TRUE, 0, sizeof loss, &loss, 0, NULL, NULL),
          "read the loss");
    return loss;
}

int main(void)
{
    float loss = 0;
    open_device();
    for (int step = 0; step < STEPS; step++) {
        load_from_disk();
        prepare_batch(step);
        upload();
        forward();
        backward();
        loss = fetch_loss();
    }
    printf("loss after %d steps: %.3f\n", STEPS, loss);
    return 0;
}

// launches BURSTS: what a kernel launch costs its caller, from a stack of 30 frames. The kernels of
// a burst wait for an event, since a device that is a processor would slow the launching thread.
#include "agents/opencl_device.h"

enum { LAUNCHES_IN_BURST = 400, FRAMES = 30 };

static struct platform platform;
static cl_command_queue queue;
static cl_kernel kernel;

static OWN_FRAME void launch_burst(int frames_left, long *spent_ns)
{
    if (frames_left) {
        launch_burst(frames_left - 1, spent_ns);
        return;
    }
    cl_event go = clCreateUserEvent(platform.context, NULL);
    *spent_ns -= monotonic_ns();
    for (int number = 0; number < LAUNCHES_IN_BURST; number++)
        launch(queue, kernel, number ? NULL : &go, NULL);
    *spent_ns += monotonic_ns();
    CHECK(clSetUserEventStatus(go, CL_COMPLETE));
    CHECK(clFinish(queue));
    CHECK(clReleaseEvent(go));
}

int main(int count, char **words)
{
    long bursts = number_argument(count, words, 1, 100), spent_ns = 0, warming_ns = 0;
    platform = open_platform();
    queue = make_queue(&platform, 0, 0);
    kernel = make_kernel(&platform, 1);
    launch_burst(FRAMES, &warming_ns);
    for (long burst = 1; burst < bursts; burst++)
        launch_burst(FRAMES, &spent_ns);
    printf("{\"events\": %ld, \"event_ns\": %f}\n", bursts * LAUNCHES_IN_BURST,
           (double)spent_ns / (double)((bursts - 1) * LAUNCHES_IN_BURST));
    return 0;
}

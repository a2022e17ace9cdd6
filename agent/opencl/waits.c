// waits.c: the calls that wait, or that make a queue wait.
#include "core/handles.h"
#include "opencl/command.h"

static cl_int finish(cl_command_queue queue)
{
    struct command command = {"clFinish", queue, .role = COMMAND_HOST_WAIT};
    command_begin(&command);
    return command_end(&command, driver.clFinish(queue));
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    struct command command = {"clWaitForEvents", NULL, count, events, NULL, COMMAND_HOST_WAIT};
    command_begin(&command);
    return command_end(&command, driver.clWaitForEvents(count, events));
}

static cl_int put_marker(cl_command_queue queue, WAIT_PARAMETERS)
{
    struct command command = {"clEnqueueMarkerWithWaitList", queue, COMMAND_WAITS, COMMAND_MARKER};
    return command_end(&command,
                       driver.clEnqueueMarkerWithWaitList(queue, COMMAND_BEGIN(&command)));
}

static cl_int put_barrier(cl_command_queue queue, WAIT_PARAMETERS)
{
    struct command command = {"clEnqueueBarrierWithWaitList", queue, COMMAND_WAITS, COMMAND_MARKER};
    return command_end(&command,
                       driver.clEnqueueBarrierWithWaitList(queue, COMMAND_BEGIN(&command)));
}

static cl_int put_old_marker(cl_command_queue queue, cl_event *event)
{
    struct command command = {"clEnqueueMarker", queue, 0, NULL, event, COMMAND_MARKER};
    return command_end(&command, driver.clEnqueueMarker(queue, command_begin(&command)));
}

static cl_int put_old_wait(cl_command_queue queue, cl_uint count, const cl_event *events)
{
    struct command command = {"clEnqueueWaitForEvents", queue, count, events, NULL, COMMAND_MARKER};
    command_begin(&command);
    return command_end(&command, driver.clEnqueueWaitForEvents(queue, count, events));
}

// It may have the address of a command's event that was freed.
static cl_event create_user_event(cl_context context, cl_int *status)
{
    cl_event event = driver.clCreateUserEvent(context, status);
    if (event && agent_wants_events())
        handle_set(HANDLE_OPENCL_EVENT, event, (struct handle_values){0});
    return event;
}

void waits_install(cl_icd_dispatch *layer)
{
    layer->clFinish = finish;
    layer->clWaitForEvents = wait_for_events;
    layer->clEnqueueMarkerWithWaitList = put_marker;
    layer->clEnqueueBarrierWithWaitList = put_barrier;
    layer->clEnqueueMarker = put_old_marker;
    layer->clEnqueueWaitForEvents = put_old_wait;
    layer->clCreateUserEvent = create_user_event;
}

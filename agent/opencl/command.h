// command.h: records one call that puts a command on a queue, or that waits for commands.
//
//     struct command command = {"clEnqueueTask", queue, COMMAND_WAITS, .kernel = kernel};
//     return command_end(&command, driver.clEnqueueTask(queue, kernel, COMMAND_BEGIN(&command)));
#pragma once
#include "opencl/layer.h"

// The last three parameters of nearly every such call; the same for a `struct command`; and the
// same for the driver.
#define WAIT_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define COMMAND_WAITS wait_count, wait_list, event
#define COMMAND_BEGIN(command) wait_count, wait_list, command_begin(command)

enum command_role {
    COMMAND_KERNEL,
    COMMAND_COPY,
    COMMAND_SET,
    COMMAND_MARKER,    // Does no work, but has a place in its queue.
    COMMAND_HOST_WAIT, // For the events, or else for the whole queue.
};

// Any of it may be invalid, so none is looked at until the driver has accepted the call.
struct command {
    const char *call_name;
    cl_command_queue queue;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event; // Where the program wants the command's event; may be NULL.
    enum command_role role;
    const char *name; // Of the operation, unless there is a kernel.
    bool is_blocking;

    // A transfer's size: `bytes`, or a region of bytes or of an image's pixels. 0 if unknown.
    size_t bytes;
    const size_t *region;
    cl_mem image;

    cl_kernel kernel;
    cl_uint dimension_count;
    const size_t *global_sizes, *local_sizes;

    int64_t start; // 0 if the call is not recorded.
    cl_event own_event;
};

// Returns where the driver is to put the command's event.
cl_event *command_begin(struct command *command);

// Returns `status`.
cl_int command_end(struct command *command, cl_int status);

#include "opencl/devices.h"

#include "core/handles.h"

#include <stdio.h>

enum { MAX_DEVICES = 256, TEXT_BYTES = 512 };

static cl_device_id find_whole(cl_device_id device)
{
    for (cl_device_id parent = device; parent;) {
        device = parent;
        if (driver.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL))
            break;
    }
    return device;
}

// Other platforms are not asked, since that would start their drivers.
static cl_uint find_position(cl_device_id device)
{
    cl_platform_id platform;
    cl_device_id all[MAX_DEVICES];
    cl_uint count = 0;
    if (driver.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) ||
        driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, all, &count))
        return 0;
    for (cl_uint i = 0; i < count && i < MAX_DEVICES; i++)
        if (all[i] == device)
            return i;
    return 0;
}

static const char *read_text(cl_device_id device, cl_device_info name, char text[TEXT_BYTES])
{
    return driver.clGetDeviceInfo(device, name, TEXT_BYTES, text, NULL) ? "" : text;
}

// For a property of 4 or 8 bytes.
static int64_t read_number(cl_device_id device, cl_device_info name)
{
    int64_t number = 0;
    return driver.clGetDeviceInfo(device, name, sizeof number, &number, NULL) ? 0 : number;
}

static void send_property(int64_t device, const char *name, const char *text, int64_t number)
{
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    OPENCL_SEND(thread, RECORD_DEVICE_PROPERTY,
                (struct record_device_property){0, device, agent_text(thread, name),
                                                agent_text(thread, text), number});
    agent_leave(thread);
}

static void send_properties(cl_device_id device, int64_t number)
{
    char text[TEXT_BYTES];
    cl_device_type type = (cl_device_type)read_number(device, CL_DEVICE_TYPE);
    send_property(number, "type",
                  type & CL_DEVICE_TYPE_CPU   ? "cpu"
                  : type & CL_DEVICE_TYPE_GPU ? "gpu"
                                              : "accelerator",
                  0);
    send_property(number, "vendor", read_text(device, CL_DEVICE_VENDOR, text), 0);
    send_property(number, "version", read_text(device, CL_DEVICE_VERSION, text), 0);
    send_property(number, "totalGlobalMem", NULL, read_number(device, CL_DEVICE_GLOBAL_MEM_SIZE));
    send_property(number, "sharedMemPerBlock", NULL, read_number(device, CL_DEVICE_LOCAL_MEM_SIZE));
    send_property(number, "maxThreadsPerBlock", NULL,
                  read_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

static void describe(cl_device_id device, int64_t number, cl_uint position)
{
    char text[TEXT_BYTES], identity[2 * TEXT_BYTES];
    const char *name = read_text(device, CL_DEVICE_NAME, text);
    snprintf(identity, sizeof identity, "OpenCL %u %s", position, name);
    int64_t units = read_number(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    OPENCL_SEND(thread, RECORD_DEVICE,
                (struct record_device){0, number, agent_text(thread, name),
                                       agent_text(thread, identity), units});
    agent_leave(thread);
    send_properties(device, number);
}

// Its position on its platform, unless another platform's device has that.
static int64_t claim_number(cl_device_id device, cl_uint position)
{
    static _Atomic(cl_device_id) owners[MAX_DEVICES];
    for (cl_uint number = position; number < MAX_DEVICES; number++) {
        cl_device_id owner = NULL;
        if (atomic_compare_exchange_strong(&owners[number], &owner, device) || owner == device)
            return number;
    }
    return MAX_DEVICES;
}

int64_t device_number(cl_device_id device)
{
    device = find_whole(device);
    struct handle_values known;
    if (handle_find(HANDLE_OPENCL_DEVICE, device, &known))
        return known.first;
    cl_uint position = find_position(device);
    known.first = claim_number(device, position);
    describe(device, known.first, position);
    handle_set(HANDLE_OPENCL_DEVICE, device, known);
    return known.first;
}

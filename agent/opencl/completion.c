#include "opencl/completion.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    READING_INTERVAL = 1 << 24, // Of the channel's time: some milliseconds.
    EARLY_READINGS = 32,        // The first launches are slow, and so make poor readings.
    CLOCK_COUNT = 16,
    EXIT_POLL_US = 1000,
    EXIT_QUIET_POLLS = 25,
    EXIT_MAX_POLLS = 250,
};

// Many drivers cannot read their clock on request. But every command is stamped when it is queued,
// which is during the call that launched it.
struct clock_reading {
    int64_t correlation;
    struct record_clock record;
};

// Apart, since different threads write them.
static alignas(64) _Atomic int64_t awaited_count;
static alignas(64) _Atomic int64_t ended_count;
static pid_t awaiting_process;

// Returns 0 if the device does not say.
static int64_t read_time(cl_event event, cl_profiling_info name)
{
    cl_ulong time_ns;
    return driver.clGetEventProfilingInfo(event, name, sizeof time_ns, &time_ns, NULL)
               ? 0
               : (int64_t)time_ns;
}

static void send_times(cl_event event, cl_int status, int64_t correlation,
                       struct record_clock *reading)
{
    int64_t start_ns = status == CL_COMPLETE ? read_time(event, CL_PROFILING_COMMAND_START) : 0;
    int64_t end_ns = start_ns ? read_time(event, CL_PROFILING_COMMAND_END) : 0;
    int64_t queued_ns = reading && end_ns ? read_time(event, CL_PROFILING_COMMAND_QUEUED) : 0;
    struct agent_thread *thread = agent_enter();
    if (thread) {
        if (reading && end_ns) {
            reading->device_ns = queued_ns ? queued_ns : start_ns;
            OPENCL_SEND(thread, RECORD_CLOCK, *reading);
        }
        OPENCL_SEND(
            thread, RECORD_COMPLETION,
            (struct record_completion){0, correlation, start_ns, end_ns ? end_ns - start_ns : -1});
        agent_leave(thread);
    }
    ended_count++;
}

static void on_end(cl_event event, cl_int status, void *correlation)
{
    send_times(event, status, (intptr_t)correlation, NULL);
}

static void on_end_with_reading(cl_event event, cl_int status, void *context)
{
    struct clock_reading *reading = context;
    send_times(event, status, reading->correlation, &reading->record);
    free(reading);
}

// A driver may call back some time after it has told the program that a command has ended.
static void wait_for_callbacks(void)
{
    PRESERVE_HOST_STATE();
    if (getpid() != awaiting_process)
        return;
    for (int polls = 0, quiet = 0; polls < EXIT_MAX_POLLS && quiet < EXIT_QUIET_POLLS; polls++) {
        int64_t ended = ended_count;
        if (ended >= awaited_count || !agent_wants_events())
            return;
        usleep(EXIT_POLL_US);
        quiet = ended_count == ended ? quiet + 1 : 0;
    }
}

static struct clock_reading *plan_reading(int64_t device, int64_t now)
{
    static struct device_clock {
        _Atomic int64_t read_at, reading_count;
    } clocks[CLOCK_COUNT];
    struct device_clock *clock = &clocks[device % CLOCK_COUNT];
    if (device < CLOCK_COUNT && now - clock->read_at < READING_INTERVAL &&
        clock->reading_count >= EARLY_READINGS)
        return NULL;
    PRESERVE_HOST_STATE();
    clock->read_at = now;
    clock->reading_count++;
    return malloc(sizeof(struct clock_reading));
}

void completion_await(cl_event event, int64_t correlation, int64_t device, int64_t start,
                      int64_t end)
{
    // As late as this, the handler runs before those of the driver, which end its threads.
    if (!awaited_count++) {
        PRESERVE_HOST_STATE();
        awaiting_process = getpid();
        atexit(wait_for_callbacks);
    }
    struct clock_reading *reading = plan_reading(device, start);
    if (reading)
        *reading = (struct clock_reading){correlation, {0, device, 0, start, end}};
    cl_int status =
        reading ? driver.clSetEventCallback(event, CL_COMPLETE, on_end_with_reading, reading)
                : driver.clSetEventCallback(event, CL_COMPLETE, on_end, (void *)correlation);
    if (status) {
        send_times(event, status, correlation, NULL);
        free(reading);
    }
}

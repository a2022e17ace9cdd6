#include "source/sample/timer_launch.h"

#include "base/clock.h"
#include "base/file.h"
#include "preload/preload.h"
#include "preload/timer_table.h"
#include "source/sample/sampler.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

// The recording begins a little after the launch is prepared.
static const int64_t START_UP_NS = 5 * SECOND_NS;

// From glibc 2.41 all calls that sleep share one instruction, so the handler could not tell which
// to start again: see agent/timer/interrupted_call.h.
bool timer_sees_kernel_time(void)
{
    struct utsname system;
    return !uname(&system) && strverscmp(system.release, "5.10") >= 0 &&
           strverscmp(gnu_get_libc_version(), "2.41") < 0;
}

static struct timer_settings choose_settings(const struct session *session)
{
    const struct record_request *request = session->request;
    int64_t start_ns = clock_now_ns() + request->delay_ns;
    return (struct timer_settings){
        .period_ns = sampler_period_ns(session),
        .start_ns = start_ns,
        .end_ns = request->duration_ns ? start_ns + request->duration_ns + START_UP_NS : INT64_MAX,
        .recorder_pid = getpid(),
        .skips_kernel = !timer_sees_kernel_time()};
}

struct error *timer_prepare_launch(struct session *session)
{
    AUTO_FREE char *library = file_find_companion(TIMER_LIBRARY);
    if (!library)
        return error_new(TIMER_LIBRARY " is neither beside lanewise nor in ../lib/lanewise");
    struct timer_settings settings = choose_settings(session);
    struct preload preload;
    char found[PATH_MAX], list[PRELOAD_TEXT_BYTES];
    if (!preload_init(&preload, &settings, library)) {
        // Its path has a space or the like, so it goes by a descriptor that we keep to our end.
        AUTO_FREE char *alias =
            memory_format("/proc/%d/fd/%d", getpid(), open(library, O_RDONLY | O_CLOEXEC));
        preload_init(&preload, &settings, alias);
    }
    if (preload_write_list(&preload, preload_search_path(session->request->command[0], found),
                           environ, list)) {
        VECTOR_PUSH(&session->last_variables, memory_copy_text(list));
        VECTOR_PUSH(&session->last_variables, memory_copy_text(preload.variable));
    }
    return NULL;
}

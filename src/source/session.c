#include "source/source.h"

#include "base/clock.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>

struct error *session_watch(struct session *session, int descriptor, watch_function function,
                            void *context)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    if (epoll_ctl(session->poller, EPOLL_CTL_ADD, descriptor, &event))
        return error_system("cannot watch a descriptor");
    VECTOR_EXTEND(&session->watches, (size_t)descriptor + 1);
    session->watches.items[descriptor] = (struct watch){function, context};
    return NULL;
}

void session_unwatch(struct session *session, int descriptor)
{
    if (!epoll_ctl(session->poller, EPOLL_CTL_DEL, descriptor, NULL))
        session->watches.items[descriptor] = (struct watch){0};
}

void session_dispatch(struct session *session, int64_t deadline_ns)
{
    // epoll's own timeout counts whole milliseconds, which is too coarse for a tick.
    int64_t wait_ns = deadline_ns - clock_now_ns();
    struct timespec timeout = clock_timespec(MAX(wait_ns, 0));
    if (ppoll(&(struct pollfd){session->poller, POLLIN}, 1, &timeout, NULL) <= 0)
        return;
    struct epoll_event events[64];
    int count = epoll_wait(session->poller, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        struct watch watch = session->watches.items[events[i].data.fd];
        if (watch.function)
            watch.function(watch.context);
    }
}

void session_set_variable(struct session *session, const char *name, const char *value)
{
    VECTOR_PUSH(&session->variables, memory_format("%s=%s", name, value));
}

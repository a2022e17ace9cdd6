#include "source/sample/wake_delays.h"

#include "base/clock.h"

#include <sys/param.h>

// Even an idle processor takes some tens of microseconds to start a thread. A record of that for
// every sleep would tell nothing, and make recordings half as large again.
static const int64_t LEAST_DELAY_NS = 100 * MICROSECOND_NS;

// Until it is shared out, `delay_ns` is the most that it could be.
void wake_delays_add(struct wake_delays *delays, enum recorded_state state, int64_t time_ns)
{
    struct switch_point point = {.time_ns = time_ns, .state = state}, last = delays->last;
    if (last.state == RECORDED_RUNNABLE)
        delays->owed_ns -= time_ns - last.time_ns;
    if (last.state == RECORDED_BLOCKED && state == RECORDED_RUNNING)
        point.delay_ns = MAX(time_ns - MAX(last.time_ns, delays->seen_asleep_ns) - 1, 0);
    VECTOR_PUSH(&delays->held, point);
    delays->last = point;
}

// The equal share at which the sleeps, each giving no more than it has, give `wanted_ns` in all.
static int64_t find_level_ns(const struct wake_delays *delays, int64_t wanted_ns)
{
    for (int64_t level_ns = 0;;) {
        int64_t given_ns = 0, longer = 0;
        VECTOR_EACH (point, &delays->held) {
            given_ns += MIN(point->delay_ns, level_ns);
            longer += point->delay_ns > level_ns;
        }
        if (!longer || wanted_ns - given_ns < longer * MICROSECOND_NS)
            return level_ns;
        level_ns += (wanted_ns - given_ns) / longer;
    }
}

// The total is read a moment after the events, so it may count a wait whose end is yet to be
// reported.
void wake_delays_share(struct wake_delays *delays, int64_t waited_ns)
{
    delays->owed_ns += waited_ns;
    int64_t level_ns = find_level_ns(delays, delays->owed_ns);
    bool has_woken = false;
    VECTOR_EACH (point, &delays->held) {
        has_woken |= point->delay_ns > 0;
        point->delay_ns = MIN(point->delay_ns, level_ns);
        point->delay_ns = point->delay_ns < LEAST_DELAY_NS ? 0 : point->delay_ns;
    }
    if (has_woken || delays->last.state == RECORDED_RUNNING)
        delays->owed_ns = 0;
}

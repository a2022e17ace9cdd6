#include "inject/watchdog.h"

#include "base/clock.h"
#include "target/debug/pulse.h"
#include "target/debug/usage.h"

#include <sys/param.h>

enum { ALLOWED_FACTOR = 10 };

static const struct expense allowed_extra = {SECOND_NS, SECOND_NS, INT64_C(1) << 30,
                                             INT64_C(64) << 20};

static const char *find_complaint(struct expense used, struct expense limit)
{
    if (limit.processor_ns && used.processor_ns > limit.processor_ns)
        return "ran for too long";
    if (limit.asleep_ns && used.asleep_ns > limit.asleep_ns)
        return "slept for too long";
    if (limit.resident_bytes && used.resident_bytes > limit.resident_bytes)
        return "took too much memory";
    return limit.output_bytes && used.output_bytes > limit.output_bytes ? "printed too much" : NULL;
}

void watchdog_measure(struct watchdog *watchdog, pid_t pid, int64_t output_bytes)
{
    struct usage usage = usage_measure(pid, true);
    struct expense *used = &watchdog->used;
    int64_t now_ns = clock_now_ns();
    // If we were held up ourselves, one look says little of all that time.
    if (usage.is_asleep && !usage.is_working && !usage.is_held)
        used->asleep_ns +=
            MIN(now_ns - watchdog->measured_ns, 2 * PULSE_PERIOD_MS * MILLISECOND_NS);
    watchdog->measured_ns = now_ns;
    *used =
        expense_widen(*used, (struct expense){usage.processor_ns - watchdog->earlier_processor_ns,
                                              0, usage.resident_bytes, output_bytes});
    if (!watchdog->complaint)
        watchdog->complaint = find_complaint(*used, watchdog->limit);
}

void watchdog_restart(struct watchdog *watchdog, pid_t pid, struct expense limit)
{
    *watchdog =
        (struct watchdog){.limit = limit,
                          .earlier_processor_ns = pid ? usage_measure(pid, true).processor_ns : 0,
                          .measured_ns = clock_now_ns()};
}

struct expense watchdog_allow(struct expense usual, int64_t timeout_ns)
{
    return (struct expense){
        timeout_ns ? timeout_ns : usual.processor_ns * ALLOWED_FACTOR + allowed_extra.processor_ns,
        timeout_ns ? timeout_ns : usual.asleep_ns * ALLOWED_FACTOR + allowed_extra.asleep_ns,
        usual.resident_bytes * 2 + allowed_extra.resident_bytes,
        usual.output_bytes * ALLOWED_FACTOR + allowed_extra.output_bytes};
}

struct expense expense_widen(struct expense left, struct expense right)
{
    return (struct expense){
        MAX(left.processor_ns, right.processor_ns), MAX(left.asleep_ns, right.asleep_ns),
        MAX(left.resident_bytes, right.resident_bytes), MAX(left.output_bytes, right.output_bytes)};
}

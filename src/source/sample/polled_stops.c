#include "source/sample/polled_stops.h"

#include "base/clock.h"
#include "base/text.h"
#include "source/sample/polled_thread.h"

#include <errno.h>
#include <unistd.h>

// A thread that is in exec is refused for a while too, and a debugger may leave.
enum { MAX_REFUSALS = 4, LOOKS_PER_RETRY = 16 };

// A child mostly calls exec within this time, if it ever does.
static const int64_t CHILDHOOD_NS = 50 * MILLISECOND_NS;

// A thread that was waiting for a processor stops only when it gets one, and has not moved. One
// that ran on into a wait no longer shows what it was running.
static void record_stopped(struct polled_stops *stops, struct live_thread *thread,
                           const struct stop_result *stop)
{
    struct polled_thread *polled = thread->sampling;
    struct thread_snapshot snapshot = {.registers = stop->registers,
                                       .copy = cursor_over(stop->stack, stop->stack_bytes),
                                       .is_copy_short = stop->is_copy_short,
                                       .time_ns = stop->time_ns};
    struct recorded_stack stack = thread_stack_record(stops->session->capture, thread, &snapshot);
    int64_t looks = polled->pending_looks,
            spread_ns = polled->last_pending_ns - polled->first_pending_ns;
    for (int64_t look = 0; look < looks && (looks > 1 || !stop->has_begun_to_wait); look++) {
        int64_t asked_ns = polled->first_pending_ns + (look ? spread_ns / (looks - 1) * look : 0);
        int64_t time_ns = thread_stack_time_ns(asked_ns, stop->time_ns);
        RECORD_WRITE(stops->session->writer, RECORD_SAMPLE,
                     (struct record_sample){.time_ns = looks == 1 && stack.later_ns ? stack.later_ns
                                                                                    : time_ns,
                                            .thread = thread->number,
                                            .stack = stack.stack,
                                            .unwind = stack.unwind,
                                            .weight_ns = polled->pending_weight_ns / looks});
    }
    polled_thread_note_stop(polled, stop->time_ns);
}

static void collect(void *context)
{
    struct polled_stops *stops = context;
    AUTO_VECTOR stop_result_list results = {0};
    stop_pool_collect(stops->pool, &results);
    VECTOR_EACH (stop, &results) {
        struct live_thread *thread =
            census_find_thread(&stops->session->capture->census, stop->tid);
        struct polled_thread *polled = thread ? thread->sampling : NULL;
        if (polled && !stop->failure)
            record_stopped(stops, thread, stop);
        if (polled) {
            polled->refusals = stop->failure == EPERM ? polled->refusals + 1 : 0;
            polled->pending_looks = polled->pending_weight_ns = 0;
        }
        free(stop->stack);
    }
}

struct error *polled_stops_init(struct polled_stops *stops, struct session *session)
{
    *stops = (struct polled_stops){.session = session};
    TRY(stop_pool_new(&stops->pool));
    return session_watch(session, stop_pool_descriptor(stops->pool), collect, stops);
}

void polled_stops_deinit(struct polled_stops *stops)
{
    if (!stops->pool)
        return;
    collect(stops);
    session_unwatch(stops->session, stop_pool_descriptor(stops->pool));
    stop_pool_free(stops->pool);
}

// LeakSanitizer traces the program's threads as it ends, and fails the run if it cannot.
static bool traces_itself(const struct address_space *space)
{
    GElf_Sym symbol;
    VECTOR_EACH (region, &space->regions)
        if (region->module->is_readable &&
            (region == space->regions.items ||
             strstr(text_base_name(region->module->path), "san")) &&
            binary_find_export(&region->module->binary, "__lsan_do_leak_check", &symbol))
            return true;
    return false;
}

// An exec that falls in a stop gives no privileges. Most are made by a child that has just begun.
static bool may_soon_exec(const struct live_thread *thread)
{
    const struct polled_thread *polled = thread->sampling;
    return polled->looked_ns - polled->found_ns < CHILDHOOD_NS && geteuid() &&
           thread->tid == thread->process->pid && thread_is_fresh_fork(thread->tid);
}

static void note_pending(struct polled_thread *polled, int64_t weight_ns)
{
    if (!polled->pending_looks++)
        polled->first_pending_ns = polled->looked_ns;
    polled->last_pending_ns = polled->looked_ns;
    polled->pending_weight_ns += weight_ns;
}

const char *polled_stops_sample(struct polled_stops *stops, struct live_thread *thread,
                                int64_t weight_ns)
{
    struct session *session = stops->session;
    struct polled_thread *polled = thread->sampling;
    const struct address_space *space = &thread->process->space;
    if (polled->checked_generation != space->generation)
        polled->traces_itself = traces_itself(space);
    polled->checked_generation = space->generation;
    if (polled->refusals >= MAX_REFUSALS && polled->looks % LOOKS_PER_RETRY)
        return "ptrace is refused, or a debugger is attached";
    if (polled->traces_itself)
        return "a stop could make its leak check fail; allow perf events, or try --sampler timer";
    if (session->request_sample)
        session->request_sample(session->request_sample_context, thread, weight_ns);
    else if (polled->pending_looks ||
             (!may_soon_exec(thread) && stop_pool_request(stops->pool, thread->tid)))
        note_pending(polled, weight_ns);
    return NULL;
}

// The sampler's records: sorts them by thread, and has activities and lock waits made of them.
#include "import/recording/awaited_launches.h"
#include "import/recording/lock_holders.h"
#include "import/recording/replay.h"
#include "import/recording/sampled_thread.h"
#include "model/span_frame.h"

struct samples {
    sampled_thread_list threads; // By the trace's row.
    owner_reading_list owners;
    struct sampling_facts facts;
};

static struct sampled_thread *find_thread(struct samples *samples, struct replay *replay,
                                          int64_t number)
{
    uint32_t row = replay_thread(replay, number);
    VECTOR_EXTEND(&samples->threads, (size_t)row + 1);
    return &samples->threads.items[row];
}

static struct stack_reading make_reading(const struct replay *replay, int64_t time_ns,
                                         int64_t extent_ns, int64_t stack, int64_t unwind)
{
    static const uint8_t qualities[] = {[RECORDED_NO_STACK] = UNWIND_UNKNOWN,
                                        [RECORDED_COMPLETE] = UNWIND_COMPLETE,
                                        [RECORDED_RECOVERED] = UNWIND_RECOVERED,
                                        [RECORDED_CUT] = UNWIND_CUT};
    struct stack_reading reading = {replay_time(time_ns), replay_time(extent_ns),
                                    .stack = replay_stack(replay, stack)};
    if (reading.stack && (uint64_t)unwind < COUNT_OF(qualities))
        reading.unwind = qualities[unwind];
    return reading;
}

static void read_sampler(struct samples *samples, struct batch *batch)
{
    RECORD_EACH (struct record_sampler, sampler, batch) {
        samples->facts.period_ns = replay_time(sampler.period_ns);
        samples->facts.sees_kernel_time = sampler.sees_kernel_time;
        samples->facts.samples_runnable = sampler.samples_runnable;
        samples->facts.is_polled = sampler.samples_runnable || sampler.estimates_states;
    }
}

static void read_states(struct samples *samples, struct replay *replay, struct batch *batch)
{
    RECORD_EACH (struct record_state, record, batch) {
        struct sampled_thread *thread = find_thread(samples, replay, record.thread);
        bool is_known = (uint64_t)record.state < RECORDED_UNKNOWN;
        VECTOR_PUSH(
            &thread->states,
            (struct state_point){replay_time(record.time_ns),
                                 is_known ? (enum recorded_state)record.state : RECORDED_UNKNOWN});
    }
}

static void read_running(struct samples *samples, struct replay *replay, struct batch *batch)
{
    RECORD_EACH (struct record_sample, sample, batch) {
        struct sampled_thread *thread = find_thread(samples, replay, sample.thread);
        VECTOR_PUSH(&thread->samples, make_reading(replay, sample.time_ns, sample.weight_ns,
                                                   sample.stack, sample.unwind));
    }
}

static void read_sleeps(struct samples *samples, struct replay *replay, struct batch *batch)
{
    RECORD_EACH (struct record_sleep, sleep, batch) {
        struct sampled_thread *thread = find_thread(samples, replay, sleep.thread);
        struct stack_reading reading =
            make_reading(replay, sleep.time_ns, sleep.reading_ns, sleep.stack, sleep.unwind);
        reading.syscall = replay_string(replay, sleep.syscall);
        reading.lock_address = (uint64_t)sleep.lock_address;
        reading.lock_kind =
            (uint64_t)sleep.lock_kind <= RECORDED_GIL ? (uint8_t)sleep.lock_kind : 0;
        VECTOR_PUSH(&thread->sleeps, reading);
    }
}

static void read_owners(struct samples *samples, struct replay *replay, struct batch *batch)
{
    RECORD_EACH (struct record_lock_owner, record, batch)
        VECTOR_PUSH(
            &samples->owners,
            (struct owner_reading){{replay_time(record.time_ns), (uint64_t)record.lock_address,
                                    replay_process(replay, record.process)},
                                   record.owner ? replay_thread(replay, record.owner) : NO_ROW});
}

static void read_samples(void *samples, struct replay *replay, struct batch *batch)
{
    if (batch->type == RECORD_SAMPLER)
        read_sampler(samples, batch);
    else if (batch->type == RECORD_STATE)
        read_states(samples, replay, batch);
    else if (batch->type == RECORD_SAMPLE)
        read_running(samples, replay, batch);
    else if (batch->type == RECORD_SLEEP)
        read_sleeps(samples, replay, batch);
    else
        read_owners(samples, replay, batch);
}

static void state_facts(struct trace *trace, const struct sampling_facts *facts)
{
    double blocked_ns = 0;
    VECTOR_EACH (activity, &trace->activities)
        if (activity->state == STATE_BLOCKED)
            blocked_ns += (double)(activity->end_ns - activity->start_ns);
    trace->sample_period_ns = facts->period_ns;
    trace_set_boolean_fact(trace, "kernel_time_visible", facts->sees_kernel_time);
    if (blocked_ns > 0)
        trace_set_real_fact(trace, "borrowed_sleep_share", facts->borrowed_ns / blocked_ns);
}

// A runtime's entry point often leaves no frame.
static stack_id find_call_stack(const struct trace *trace, const struct span *span)
{
    if (span->kind != SPAN_CALL || !span->stack)
        return 0;
    frame_id top = stacks_node(trace->stacks, span->stack).frame;
    bool has_frame = stacks_frame(trace->stacks, top).function == span->name;
    return has_frame ? span->stack : span_push(trace, span->stack, span);
}

static void note_spans(struct samples *samples, const struct trace *trace)
{
    VECTOR_EACH (span, &trace->spans) {
        int64_t end_ns =
            span->flags & SPAN_IS_UNCLOSED ? samples->facts.extent.end_ns : span->end_ns;
        if (span->thread < samples->threads.count && !(span->flags & SPAN_IS_ASYNC) &&
            end_ns - span->start_ns >= SHORTEST_KNOWN_TIME_NS)
            VECTOR_PUSH(&samples->threads.items[span->thread].known.spans,
                        (struct known_span){span->start_ns, end_ns, span->name,
                                            find_call_stack(trace, span)});
    }
}

static void note_awaited_launches(struct samples *samples, const struct trace *trace)
{
    AUTO_VECTOR awaited_launch_list launches = {0};
    if (samples->threads.count)
        awaited_launches_find(trace, SHORTEST_KNOWN_TIME_NS, &launches);
    VECTOR_EACH (launch, &launches)
        if (launch->thread < samples->threads.count)
            VECTOR_PUSH(&samples->threads.items[launch->thread].known.awaited, launch->time);
}

// Samples by stops are taken as the holders are read, so the nearest is the right one.
static void assign_holders(struct samples *samples, struct trace *trace)
{
    owner_readings_describe(&samples->owners, trace);
    if (!samples->facts.samples_runnable)
        owner_readings_prefer_holds(&samples->owners, trace, &samples->threads);
    lock_holders_assign(trace, &samples->owners, samples->facts.period_ns);
}

static void finish_samples(void *state, struct replay *replay)
{
    struct samples *samples = state;
    struct trace *trace = replay->trace;
    samples->facts.extent = (struct interval){replay->start_ns, replay->end_ns};
    note_spans(samples, trace);
    note_awaited_launches(samples, trace);
    for (uint32_t row = 0; row < samples->threads.count; row++) {
        uint32_t first = (uint32_t)trace->activities.count;
        sampled_thread_build(&samples->threads.items[row], row, &samples->facts, trace);
        sampled_thread_keep_only_samples(&samples->threads.items[row]);
        trace->threads.items[row].activities =
            (struct row_range){first, (uint32_t)trace->activities.count - first};
    }
    assign_holders(samples, trace);
    if (samples->facts.period_ns)
        state_facts(trace, &samples->facts);
    VECTOR_EACH (thread, &samples->threads)
        sampled_thread_deinit(thread);
    VECTOR_FREE(&samples->threads);
    VECTOR_FREE(&samples->owners);
}

const struct replay_part sample_replay = {RECORD_SAMPLER, RECORD_LOCK_OWNER, sizeof(struct samples),
                                          read_samples, finish_samples};

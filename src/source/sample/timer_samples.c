// A sample stands for the processor time since its thread's last one. Two kinds need more:
//
// - A timer that runs out inside a system call fires as the call returns. After 50 ms in `read`,
// one
//   sample comes with nine overruns. It is written as ten, spread back over those 50 ms, since the
//   time around a lone sample would be shared with the code before the call.
// - A thread may live and end between two looks. Then its sample is all that is known of it, and it
//   counts as having run for that sample's weight. Brief threads are sampled in proportion to their
//   length, so their sum is right.
#include "source/sample/timer_samples.h"

#include "base/clock.h"
#include "source/sample/sampler.h"

#include <sys/param.h>

enum { MAX_COPIES = 1 << 14 };

static struct live_thread *find_by_own_id(const struct census *census,
                                          const struct live_process *process, pid_t own_id)
{
    VECTOR_EACH (thread, &census->all_threads)
        if ((*thread)->process == process && census_own_id(*thread) == own_id)
            return *thread;
    return NULL;
}

static struct live_thread *find_known(const struct census *census,
                                      const struct live_process *process, pid_t own_pid, pid_t tid)
{
    struct live_thread *thread = own_pid == process->pid ? census_find_thread(census, tid)
                                                         : find_by_own_id(census, process, tid);
    return thread && thread->process == process ? thread : NULL;
}

// Returns NULL if the id cannot be that of a thread of this process.
static struct live_thread *find_thread(struct polled_tree *tree, struct live_process *process,
                                       pid_t own_pid, pid_t tid, int64_t since_ns)
{
    struct census *census = &tree->session->capture->census;
    struct live_thread *thread = find_known(census, process, own_pid, tid);
    if (thread)
        return thread;
    polled_tree_add_process(tree, process->pid, since_ns);
    thread = find_known(census, process, own_pid, tid);
    if (thread || own_pid != process->pid || tid <= 0 || census_find_thread(census, tid))
        return thread;
    const struct live_thread *main_thread = census_find_thread(census, process->pid);
    thread = census_thread(census, process->pid, tid);
    census_rename(census, thread, main_thread ? main_thread->name : "");
    census_end_thread(thread, since_ns);
    return thread;
}

static void extend_life(struct writer *writer, struct live_thread *thread, int64_t since_ns,
                        int64_t until_ns)
{
    sampler_write_state(writer, thread, RECORDED_RUNNING, MAX(since_ns, thread->ended_ns));
    sampler_write_state(writer, thread, RECORDED_GONE, until_ns);
    census_end_thread(thread, until_ns);
}

static int64_t weigh(const struct session *session, const struct timer_sample *sample)
{
    int64_t period_ns = sampler_period_ns(session);
    int64_t overrun_ns = MIN(MAX(sample->overruns, 0), MAX_COPIES * 64) * period_ns;
    return sample->flags & TIMER_SAMPLE_IS_FIRST ? MAX(overrun_ns, clock_kernel_tick_ns())
                                                 : overrun_ns + period_ns;
}

static struct recorded_stack record_stack(struct capture *capture, struct live_thread *thread,
                                          const struct timer_sample *sample)
{
    struct thread_snapshot snapshot = {.copy = cursor_over(sample + 1, sample->stack_bytes),
                                       .is_copy_short = sample->flags & TIMER_SAMPLE_IS_SHORT,
                                       .time_ns = sample->time_ns};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&snapshot.registers, number, sample->registers[number]);
    return thread_stack_record(capture, thread, &snapshot);
}

void timer_sample_write(struct polled_tree *tree, struct live_process *process, pid_t own_pid,
                        const struct timer_sample *sample)
{
    struct session *session = tree->session;
    if (sample->time_ns <= session->start_ns || sample->time_ns > clock_now_ns())
        return;
    int64_t weight_ns = MIN(weigh(session, sample), sample->time_ns - session->start_ns);
    int64_t since_ns = sample->time_ns - weight_ns;
    struct live_thread *thread = find_thread(tree, process, own_pid, sample->tid, since_ns + 1);
    if (!thread)
        return;
    if (thread->ended_ns && thread->ended_ns < sample->time_ns)
        extend_life(session->writer, thread, since_ns, sample->time_ns);
    struct polled_thread *polled = thread->sampling;
    if (polled) {
        polled->has_sample = true;
        polled->running_at_sample_ns = polled->schedule.running_ns;
    }
    struct recorded_stack stack = record_stack(session->capture, thread, sample);
    int64_t spacing_ns = MAX(sampler_period_ns(session), clock_kernel_tick_ns());
    int64_t copies = sample->flags & TIMER_SAMPLE_ENDS_CALL
                         ? MIN(MAX(weight_ns / spacing_ns, 1), MAX_COPIES)
                         : 1;
    int64_t last_ns = stack.later_ns ? stack.later_ns : sample->time_ns - 1;
    for (int64_t copy = copies; copy--;)
        RECORD_WRITE(session->writer, RECORD_SAMPLE,
                     (struct record_sample){.time_ns = last_ns - copy * (weight_ns / copies),
                                            .thread = thread->number,
                                            .stack = stack.stack,
                                            .unwind = stack.unwind,
                                            .weight_ns = weight_ns / copies});
}

// Advice about the host. Each piece appears only when enough time is at stake.
#include "analysis/host/locks.h"
#include "analysis/ranks/ranks.h"
#include "analysis/summary/site_words.h"
#include "analysis/summary/summary.h"
#include "base/text.h"

#include <sys/param.h>

enum { DEPTH_LIMIT = 256 };

enum input_kind { INPUT_NONE, INPUT_READ, INPUT_WORKERS, INPUT_IN_PROCESS };

static enum input_kind find_loader(const struct trace *trace, stack_id stack)
{
    enum input_kind kind = INPUT_NONE;
    for (int depth = 0; stack && depth < DEPTH_LIMIT; depth++) {
        struct meaning meaning = stack_meaning(trace, stack);
        if (meaning.loads_in_process)
            return INPUT_IN_PROCESS;
        if (meaning.is_loader)
            kind = INPUT_WORKERS;
        stack = stacks_node(trace->stacks, stack).parent;
    }
    return kind;
}

// A known data loader; a read; or any wait in a function that is named for loading.
static enum input_kind judge_input(struct summary *summary, const struct tally_key *key)
{
    struct user_code *code = &summary->finder.code;
    enum input_kind loader = find_loader(summary->trace, key->stack);
    if (loader || !key->stack || key->state != STATE_BLOCKED)
        return loader;
    enum wait_kind wait = site_finder_wait(&summary->finder, key);
    bool is_for_input =
        stack_meaning(summary->trace, user_code_site(code, key->stack)).is_named_for_input;
    if (is_for_input && wait == WAIT_WORK) // On a queue, which something else fills already.
        return INPUT_WORKERS;
    return wait == WAIT_INPUT || (is_for_input && wait != WAIT_DEVICE && wait != WAIT_GIL)
               ? INPUT_READ
               : INPUT_NONE;
}

static void advise_on_input(struct summary *summary)
{
    static const char *const cures[] = {
        [INPUT_READ] = "Load the next batch on another thread while the device works.",
        [INPUT_WORKERS] = "Give the loader more workers, or less to do for each sample.",
        [INPUT_IN_PROCESS] = "It loads in the training process: set the DataLoader's num_workers.",
    };
    SCOPED(map) tally = SITE_TALLY;
    enum input_kind kind = INPUT_NONE;
    int64_t kind_ns[COUNT_OF(cures)] = {0};
    for (size_t i = 0; i < summary->idle_tally.count; i++) {
        const struct tally_key *key = map_key(&summary->idle_tally, i);
        const struct tally_amount *amount = map_value(&summary->idle_tally, i);
        enum input_kind found = judge_input(summary, key);
        if (!found)
            continue;
        tally_amount_add(map_ensure(&tally, key), amount);
        total_add(&kind_ns[found], amount->time_ns);
        kind = kind_ns[found] >= kind_ns[kind] ? found : kind;
    }
    int64_t time_ns = site_tally_ns(&tally);
    double share = share_of(time_ns, summary->use.span_ns);
    if (share < 0.1)
        return;
    struct site top = summary_top_site(summary, &tally);
    summary_advise(summary,
                   (struct finding){"starved_input", .time_ns = time_ns, .share = share,
                                    .view = "idle", .subject = top.names[0],
                                    .when = top.amount.longest},
                   "Starved of input: the device waited %s (%s of its time) for %s. %s",
                   units_duration(time_ns).text, units_share(share).text,
                   site_short_label(summary->trace, &top), cures[kind]);
}

// At stake is the time of the thread that queued longest, since the others' overlaps it.
static void advise_on_processors(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    AUTO_FREE int64_t *queued_ns = memory_new(trace->threads.count, sizeof *queued_ns);
    AUTO_FREE int64_t *busy_ns = memory_new(trace->threads.count, sizeof *busy_ns);
    int64_t running_ns = 0, runnable_ns = 0, longest_ns = 0, busiest_ns = 0;
    VECTOR_EACH (activity, &trace->activities) {
        int64_t length_ns = activity->end_ns - activity->start_ns;
        if (summary->thread_roles[activity->thread] == ROLE_RUNTIME)
            continue;
        if (activity->state == STATE_RUNNING) {
            total_add(&running_ns, length_ns);
            busy_ns[activity->thread] += length_ns;
            busiest_ns = MAX(busiest_ns, busy_ns[activity->thread]);
        }
        if (activity->state == STATE_RUNNABLE) {
            total_add(&runnable_ns, length_ns);
            queued_ns[activity->thread] += length_ns;
            longest_ns = MAX(longest_ns, queued_ns[activity->thread]);
        }
    }
    double share = (double)runnable_ns / ((double)running_ns + (double)runnable_ns);
    if (!runnable_ns || share < 0.25 || share_of(runnable_ns, summary->run_ns) < 0.1)
        return;
    // A thread that does all of the running cannot have queued behind the program's others.
    bool is_alone = !summary->device_count && share_of(busiest_ns, running_ns) >= 0.99;
    summary_advise(summary,
                   (struct finding){"too_few_processors", .time_ns = longest_ns, .share = share,
                                    .view = "stacks", .subject = trace_intern(trace, "runnable")},
                   "Too few processors: %s ready waited %s for one, and ran for %s. Use %s.",
                   is_alone ? "a thread that was" : "threads that were",
                   units_duration(runnable_ns).text, units_duration(running_ns).text,
                   is_alone ? "a quieter machine, or raise its processor quota"
                            : "fewer threads, more processors, or a quieter machine");
}

static const char *label_of_stack(struct summary *summary, stack_id stack)
{
    SCOPED(map) tally = SITE_TALLY;
    site_tally_add(&tally, (struct tally_key){stack}, (struct interval){0}, 1);
    struct site site = summary_top_site(summary, &tally);
    return site_short_label(summary->trace, &site);
}

static void advise_on_convoy(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    struct convoy convoy;
    if (!locks_find_convoy(trace, &convoy) || share_of(convoy.contended_ns, summary->run_ns) < 0.1)
        return;
    if (convoy.kind == LOCK_MUTEX && wait_is_in_device_runtime(&summary->finder.code, convoy.stack))
        return; // Not the user's lock to change.
    if (convoy.waiter_count == 1 && !convoy.holder_stack)
        return; // Some pools park a thread on a word that only looks like a mutex.
    SCOPED(buffer) holder = {0};
    if (convoy.holder_stack)
        buffer_format(&holder, "For %s of that, its holder was in %s.",
                      units_share(share_of(convoy.holder_ns, convoy.waiting_ns)).text,
                      label_of_stack(summary, convoy.holder_stack));
    bool is_gil = convoy.kind == LOCK_GIL;
    stack_id site = user_code_site(&summary->finder.code, convoy.stack);
    summary_advise(summary,
                   (struct finding){"lock_convoy", .time_ns = convoy.waiting_ns,
                                    .share = share_of(convoy.contended_ns, summary->run_ns),
                                    .view = "locks",
                                    .subject = site ? stack_top(trace, site).function : 0},
                   "Lock convoy: %u thread%s waited %s for %s in %s. %s %s", convoy.waiter_count,
                   units_plural(convoy.waiter_count), units_duration(convoy.waiting_ns).text,
                   is_gil ? "the GIL" : "one mutex", label_of_stack(summary, convoy.stack),
                   holder.size ? buffer_text(&holder) : "Its holder is unknown.",
                   is_gil ? "Use processes, or code that releases the GIL."
                          : "Do less while holding it, or split it.");
}

static void append_extra_work(struct buffer *out, struct summary *summary, struct rank_work work)
{
    if (work.name)
        buffer_format(
            out, " It spent %s more than the rest in %s.", units_duration(work.time_ns).text,
            work.kind == RANK_WORK_HOST && work.stack ? label_of_stack(summary, work.stack)
                                                      : short_name_of(summary->trace, work.name));
}

// Chance alone makes some rank the latest, so to stand out it needs well over its part of the
// delay.
static bool takes_turns(const struct straggler *late)
{
    return share_of(late->total.delay_ns, late->all_delay_ns) <
           MIN(0.6, 2.0 / (double)late->rank_count);
}

static void advise_on_straggler(struct summary *summary)
{
    struct straggler late;
    if (!ranks_find_straggler(summary->trace, &late))
        return;
    double share = share_of(late.total.delay_ns, summary->run_ns);
    if (share < 0.01)
        return;
    SCOPED(buffer) text = {0};
    buffer_format(&text, "%s rank %d held up the other%s by %s",
                  takes_turns(&late)
                      ? "No steady straggler: ranks take turns at being late. At worst,"
                      : "Straggler:",
                  late.total.rank, units_plural((int64_t)late.rank_count - 1),
                  units_duration(late.total.delay_ns).text);
    if (late.matched_count != NO_NUMBER)
        buffer_format(&text, ", being last to %s of %s collectives",
                      units_count(late.total.last_to_arrive).text,
                      units_count(late.matched_count).text);
    buffer_append_text(&text, ".");
    append_extra_work(&text, summary, late.extra_work);
    struct finding_section *section =
        summary_add_section(summary, late.total.delay_ns, "Across the %zu ranks:", late.rank_count);
    VECTOR_PUSH(&section->findings,
                (struct finding){"straggler", trace_intern(summary->trace, buffer_text(&text)),
                                 late.total.delay_ns, share, .view = "ranks"});
}

void advise_on_host(struct summary *summary)
{
    advise_on_input(summary);
    advise_on_processors(summary);
    advise_on_convoy(summary);
    advise_on_straggler(summary);
}

#include "analysis/edges/turns.h"

#include "analysis/host/host_activity.h"
#include "analysis/host/thread_roles.h"
#include "base/bisect.h"
#include "model/row_sort.h"

// How many of the asker's own turns a search for another thread's may pass over.
enum { CANDIDATE_LIMIT = 8 };

static bool is_work(const struct span *span)
{
    return (span->kind == SPAN_OPERATOR || span->kind == SPAN_CALL) &&
           !(span->flags & SPAN_IS_ASYNC);
}

static void add_turns(turn_list *turns, const struct trace *trace, uint32_t thread)
{
    struct row_range rows = trace->threads.items[thread].spans;
    int64_t enclosed_until_ns = INT64_MIN;
    size_t first = turns->count;
    for (uint32_t i = 0; i < rows.count; i++) {
        const struct span *span = &trace->spans.items[rows.first + i];
        struct turn *last = turns->count > first ? VECTOR_LAST(turns) : NULL;
        if (!is_work(span)) {
            if (span_is_on_thread(span) && span->end_ns > enclosed_until_ns)
                enclosed_until_ns = span->end_ns;
        } else if (last && span->start_ns <= last->end_ns) {
            last->end_ns = span->end_ns > last->end_ns ? span->end_ns : last->end_ns;
        } else {
            if (last)
                last->next_start_ns = span->start_ns;
            VECTOR_PUSH(turns, (struct turn){.end_ns = span->end_ns,
                                             .start_ns = span->start_ns,
                                             .previous_end_ns = last ? last->end_ns : INT64_MIN,
                                             .next_start_ns = INT64_MAX,
                                             .thread = thread,
                                             .group = trace->threads.items[thread].process,
                                             .is_enclosed = enclosed_until_ns > span->start_ns});
        }
    }
}

static uint32_t group_of_turn(const void *row, const void *context)
{
    (void)context;
    return ((const struct turn *)row)->group;
}

static int compare_tids(const void *left, const void *right, const void *context)
{
    const struct thread *threads = ((const struct trace *)context)->threads.items;
    return COMPARE(threads[((const struct turn *)left)->thread].tid,
                   threads[((const struct turn *)right)->thread].tid);
}

void turns_find(turn_list *turns, const struct thread_life *lives, const struct trace *trace)
{
    AUTO_FREE uint32_t *drivers = memory_new(trace->processes.count, sizeof *drivers);
    for (uint32_t thread = 0; thread < trace->threads.count; thread++)
        drivers[trace->threads.items[thread].process] += lives[thread].is_driver;
    for (uint32_t thread = 0; thread < trace->threads.count; thread++)
        if (lives[thread].is_driver && drivers[trace->threads.items[thread].process] > 1)
            add_turns(turns, trace, thread);
    row_sort(turns, &(struct row_order){sizeof *turns->items, trace->processes.count, group_of_turn,
                                        compare_tids, trace});
}

const struct turn *turns_last_during(const turn_list *turns, uint32_t group, uint32_t thread,
                                     struct interval wait)
{
    const struct turn *all = turns->items;
    size_t ended =
        BISECT(i, turns->count,
               all[i].group != group ? all[i].group < group : all[i].end_ns <= wait.end_ns);
    for (size_t i = 1; i <= ended && i <= CANDIDATE_LIMIT; i++) {
        const struct turn *turn = &all[ended - i];
        if (turn->group != group || turn->end_ns <= wait.start_ns)
            break;
        if (turn->thread != thread)
            return turn;
    }
    return NULL;
}

const struct turn *turns_find_taker(const turn_list *turns, const struct trace *trace,
                                    uint32_t thread, struct interval wait)
{
    const struct turn *turn =
        turns_last_during(turns, trace->threads.items[thread].process, thread, wait);
    return turn && turn->start_ns >= wait.start_ns && turn->next_start_ns >= wait.end_ns ? turn
                                                                                         : NULL;
}

void turns_find_exits(turn_list *exits, const struct thread_life *lives, const struct trace *trace)
{
    for (uint32_t row = 0; row < trace->threads.count; row++) {
        const struct thread *thread = &trace->threads.items[row];
        if (lives[row].is_driver && thread->activities.count)
            VECTOR_PUSH(exits, (struct turn){
                                   .end_ns = lives[row].time.end_ns,
                                   .start_ns = lives[row].time.start_ns,
                                   .thread = row,
                                   .group = thread_is_main(trace, row) ? 0 : thread->process + 1});
    }
    row_sort(exits,
             &(struct row_order){sizeof *exits->items, trace->processes.count + 1, group_of_turn});
}

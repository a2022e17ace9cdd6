#include "passes/samples/stretches.h"

#include <sys/param.h>

// Changes are written in order, except that a thread may be seen woken after it has already run.
static void order_states(struct sampled_thread *sampled)
{
    struct state_point *states = sampled->states.items;
    size_t kept = 0;
    VECTOR_EACH (point, &sampled->states) {
        struct state_point next = *point;
        if (next.state == SEEN_WOKEN && (!kept || states[kept - 1].state != SEEN_BLOCKED))
            continue;
        if (kept && states[kept - 1].state == SEEN_WOKEN && next.time_ns < states[kept - 1].time_ns)
            kept--;
        next.time_ns = kept ? MAX(next.time_ns, states[kept - 1].time_ns) : next.time_ns;
        states[kept++] = next;
    }
    sampled->states.count = kept;
}

struct splitter {
    const struct stratum_visit *visit, *last_visit;
    stretch_list *stretches;
    int64_t period_ns;
};

// Returns the end of the visit that the time falls in.
static int64_t seek_visit(struct splitter *splitter, int64_t time_ns)
{
    while (splitter->visit < splitter->last_visit && splitter->visit[1].start_ns <= time_ns)
        splitter->visit++;
    return splitter->visit < splitter->last_visit ? splitter->visit[1].start_ns : INT64_MAX;
}

static void add_whole(struct splitter *splitter, struct stretch stretch)
{
    seek_visit(splitter, stretch.start_ns + stretch_length_ns(&stretch) / 2);
    stretch.stratum = splitter->visit->stratum;
    VECTOR_PUSH(splitter->stretches, stretch);
}

// The fallback looks at a sleeper at every tick, so only the end of a sleep is in doubt.
static void add_in_pieces(struct splitter *splitter, struct stretch whole)
{
    for (struct stretch piece = whole; piece.start_ns < whole.end_ns;
         piece.start_ns = piece.end_ns) {
        int64_t visit_end_ns = seek_visit(splitter, piece.start_ns);
        piece.end_ns = MIN(visit_end_ns, whole.end_ns);
        piece.stratum = splitter->visit->stratum;
        piece.is_cut_off = piece.start_ns > whole.start_ns;
        piece.goes_on =
            whole.state == STATE_BLOCKED && piece.is_cut_off &&
            (splitter->visit->has_same_spans ||
             (whole.end_ns - piece.start_ns) / LONGEST_GUESS_PERIODS > splitter->period_ns);
        piece.is_unfinished = whole.is_unfinished && piece.end_ns == whole.end_ns;
        VECTOR_PUSH(splitter->stretches, piece);
    }
}

void stretches_list(struct sampled_thread *sampled, const struct sampling_facts *facts,
                    const struct strata *strata, stretch_list *stretches)
{
    static const uint8_t states[] = {
        [SEEN_RUNNING] = STATE_RUNNING, [SEEN_RUNNABLE] = STATE_RUNNABLE,
        [SEEN_BLOCKED] = STATE_BLOCKED, [SEEN_WOKEN] = STATE_RUNNABLE,
        [SEEN_UNKNOWN] = STATE_UNKNOWN, [SEEN_GONE] = STATE_UNKNOWN};
    struct interval extent = facts->extent;
    struct splitter splitter = {strata->visits.items, VECTOR_LAST(&strata->visits), stretches,
                                facts->sampler.period_ns};
    order_states(sampled);
    VECTOR_EACH (point, &sampled->states) {
        int64_t next_ns = point == VECTOR_LAST(&sampled->states) ? INT64_MAX : point[1].time_ns;
        struct stretch stretch = {MAX(point->time_ns, extent.start_ns), MIN(next_ns, extent.end_ns),
                                  .state = states[point->state],
                                  .is_unfinished = next_ns == INT64_MAX};
        stretch.is_sampled = point->state == SEEN_RUNNING ||
                             (point->state == SEEN_RUNNABLE && facts->sampler.samples_runnable);
        if (point->state == SEEN_GONE || stretch.start_ns >= stretch.end_ns)
            continue;
        if (stretch.state == STATE_BLOCKED &&
            !facts->sampler.is_polled) // A real sleep has one stack.
            add_whole(&splitter, stretch);
        else
            add_in_pieces(&splitter, stretch);
    }
}

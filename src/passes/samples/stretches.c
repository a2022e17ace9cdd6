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
    const struct placement *placement;
    const struct stratum_visit *visit, *last_visit;
    size_t next_sleep;
    stretch_list *stretches;
};

// Returns the end of the visit that the time falls in.
static int64_t seek_visit(struct splitter *splitter, int64_t time_ns)
{
    while (splitter->visit < splitter->last_visit && splitter->visit[1].start_ns <= time_ns)
        splitter->visit++;
    return splitter->visit < splitter->last_visit ? splitter->visit[1].start_ns : INT64_MAX;
}

// A reading during which the thread woke may show anything, and is passed over.
static const struct stack_reading *find_reading(struct splitter *splitter, struct interval sleep)
{
    const reading_list *sleeps = &splitter->placement->seen->sleeps;
    const struct stack_reading *found = NULL;
    for (; splitter->next_sleep < sleeps->count; splitter->next_sleep++) {
        const struct stack_reading *reading = &sleeps->items[splitter->next_sleep];
        if (reading->time_ns >= sleep.end_ns)
            break;
        if (reading->time_ns >= sleep.start_ns &&
            reading->time_ns + reading->extent_ns <= sleep.end_ns)
            found = reading;
    }
    return found;
}

// A sleep's reading holds for the piece that it was taken in, and for later ones as long as no span
// begins or ends, which takes a running thread. The last reading may come just after the end.
static void describe_sleep(const struct splitter *splitter, const struct stretch *whole,
                           struct stretch *piece)
{
    const struct placement *placement = splitter->placement;
    int64_t doubt_ns = sampler_doubt_ns(&placement->sampler);
    piece->is_certain =
        piece->end_ns - whole->start_ns > doubt_ns && whole->end_ns - piece->start_ns > doubt_ns;
    if (!whole->reading)
        return;
    int64_t read_ns = MIN(whole->reading->time_ns, placement->time.end_ns - 1);
    bool goes_on = read_ns < piece->start_ns && splitter->visit->lets_sleep_on &&
                   splitter->stretches->count && VECTOR_LAST(splitter->stretches)->reading;
    piece->was_read = read_ns >= piece->start_ns && read_ns < piece->end_ns;
    if (!piece->was_read && !piece->is_certain && !goes_on)
        piece->reading = NULL;
}

// A sleep whose times are exact has one stack, so it is never cut.
static void add_pieces(struct splitter *splitter, const struct stretch *whole)
{
    const struct placement *placement = splitter->placement;
    bool stays_whole = whole->state == STATE_BLOCKED && !placement->sampler.is_polled;
    int64_t end_ns = MIN(whole->end_ns, placement->time.end_ns);
    for (int64_t at_ns = MAX(whole->start_ns, placement->time.start_ns); at_ns < end_ns;) {
        int64_t visit_end_ns = seek_visit(splitter, stays_whole ? (at_ns + end_ns) / 2 : at_ns);
        struct stretch piece = *whole;
        piece.start_ns = at_ns;
        piece.end_ns = at_ns = stays_whole ? end_ns : MIN(visit_end_ns, end_ns);
        piece.stratum = splitter->visit->stratum;
        if (piece.state == STATE_BLOCKED)
            describe_sleep(splitter, whole, &piece);
        VECTOR_PUSH(splitter->stretches, piece);
    }
}

void stretches_list(const struct placement *placement, const struct strata *strata,
                    stretch_list *stretches)
{
    struct sampled_thread *seen = placement->seen;
    struct splitter splitter = {.placement = placement,
                                .visit = strata->visits.items,
                                .last_visit = VECTOR_LAST(&strata->visits),
                                .stretches = stretches};
    order_states(seen);
    VECTOR_EACH (point, &seen->states) {
        struct stretch whole = {
            .start_ns = point->time_ns,
            .end_ns = point == VECTOR_LAST(&seen->states) ? INT64_MAX : point[1].time_ns,
            .state = point->state == SEEN_WOKEN ? STATE_RUNNABLE : (uint8_t)point->state,
            .is_sampled = point->state == SEEN_RUNNING ||
                          (point->state == SEEN_RUNNABLE && placement->sampler.samples_runnable)};
        if (point->state == SEEN_BLOCKED)
            whole.reading = find_reading(
                &splitter, (struct interval){.start_ns = whole.start_ns, .end_ns = whole.end_ns});
        if (point->state != SEEN_GONE)
            add_pieces(&splitter, &whole);
    }
}

#include "passes/samples/strata.h"

#include "model/row_sort.h"

#include <math.h>
#include <sys/param.h>

// A nest with less time of its own might well hold no sample, and joins the one around it.
enum { LEAST_PERIODS = 4 };

// Rarer names, such as "step 17", count as one, or each would set apart all the spans inside it.
enum { LEAST_USES_OF_A_NAME = 10 };

// A span that is unusually long for its name probably runs other code, and gets a nest inside the
// usual one, unless it is long enough to have samples of its own.
enum { SELF_SUFFICIENT_PERIODS = 8 };
static const double SLOW_FACTOR = 1.75;

struct name_use {
    size_t count;
    double total_ns;
};

struct nest_key {
    uint32_t parent;
    string_id name;
    stack_id call;
    uint32_t slowness;
};

struct nest {
    struct nest_key key;
    int64_t own_ns;
    uint32_t stratum;
    bool stays_apart; // However little time it has.
};

struct open_span {
    int64_t end_ns;
    uint32_t nest;
};

// Until `number_strata`, the visits are to nests.
struct sweep {
    struct strata *strata;
    int64_t period_ns;
    struct map keys; // Numbers the nests, a parent before its children.
    VECTOR(struct nest) nests;
    VECTOR(struct open_span) open;
};

static void sweep_deinit(struct sweep *sweep)
{
    map_deinit(&sweep->keys);
    VECTOR_FREE(&sweep->nests);
    VECTOR_FREE(&sweep->open);
}

void strata_deinit(struct strata *strata)
{
    VECTOR_FREE(&strata->visits);
    VECTOR_FREE(&strata->calls);
}

static void visit_innermost(struct sweep *sweep, int64_t time_ns)
{
    VECTOR_PUSH(
        &sweep->strata->visits,
        (struct stratum_visit){.start_ns = time_ns, .stratum = VECTOR_LAST(&sweep->open)->nest});
}

static void close_spans(struct sweep *sweep, int64_t time_ns)
{
    while (sweep->open.count > 1 && VECTOR_LAST(&sweep->open)->end_ns <= time_ns)
        visit_innermost(sweep, sweep->open.items[--sweep->open.count].end_ns);
}

// 0 for a usual span, and one more for each doubling beyond that.
static uint32_t measure_slowness(const struct sweep *sweep, int64_t length_ns, struct name_use use)
{
    if (length_ns / SELF_SUFFICIENT_PERIODS >= sweep->period_ns)
        return 0;
    double excess = (double)length_ns * (double)use.count / use.total_ns / SLOW_FACTOR;
    return excess < 1 ? 0 : 1 + (uint32_t)ilogb(excess);
}

// A span that outlasts the one around it is cut short.
static void open_span(struct sweep *sweep, const struct known_span *span, struct name_use use)
{
    struct open_span outer = *VECTOR_LAST(&sweep->open);
    string_id name = use.count >= LEAST_USES_OF_A_NAME ? span->name : 0;
    uint32_t nest = map_intern(
        &sweep->keys, &(struct nest_key){.parent = outer.nest, .name = name, .call = span->call});
    uint32_t slowness =
        span->call ? 0 : measure_slowness(sweep, span->end_ns - span->start_ns, use);
    if (slowness)
        nest = map_intern(&sweep->keys, &(struct nest_key){.parent = nest, .slowness = slowness});
    VECTOR_PUSH(&sweep->open,
                (struct open_span){.end_ns = MIN(span->end_ns, outer.end_ns), .nest = nest});
    visit_innermost(sweep, span->start_ns);
}

static void find_nests(struct sweep *sweep, const known_span_list *spans)
{
    SCOPED(map) uses = MAP_OF(string_id, struct name_use);
    VECTOR_EACH (span, spans) {
        struct name_use *use = map_ensure(&uses, &span->name);
        use->count++;
        use->total_ns += (double)(span->end_ns - span->start_ns);
    }
    uint32_t outside = map_intern(&sweep->keys, &(struct nest_key){.parent = NO_ROW});
    VECTOR_PUSH(&sweep->open, (struct open_span){.end_ns = INT64_MAX, .nest = outside});
    VECTOR_PUSH(&sweep->strata->visits,
                (struct stratum_visit){.start_ns = INT64_MIN, .stratum = outside});
    VECTOR_EACH (span, spans) {
        close_spans(sweep, span->start_ns);
        open_span(sweep, span, *(struct name_use *)map_ensure(&uses, &span->name));
    }
    close_spans(sweep, INT64_MAX);
    for (size_t i = 0; i < sweep->keys.count; i++)
        VECTOR_PUSH(&sweep->nests,
                    (struct nest){.key = *(const struct nest_key *)map_key(&sweep->keys, i)});
}

// Adds a copy of the tree of nests, below its root, and returns the number of the copy's root.
static uint32_t copy_nests(struct sweep *sweep)
{
    uint32_t count = (uint32_t)sweep->nests.count;
    for (uint32_t i = 0; i < count; i++) {
        struct nest copy = sweep->nests.items[i];
        copy.key.parent = i ? copy.key.parent + count : 0;
        VECTOR_PUSH(&sweep->nests, copy);
    }
    return count;
}

// Splits every nest in two: the given times move to its copy. Returns the root of the copies.
static uint32_t set_times_apart(struct sweep *sweep, interval_list *times, bool lets_sleep_on)
{
    row_sort(times, &(struct row_order){sizeof(struct interval), 1});
    uint32_t root = copy_nests(sweep);
    AUTO_VECTOR stratum_visit_list whole = sweep->strata->visits;
    sweep->strata->visits = (stratum_visit_list){0};
    size_t next = 0;
    bool was_inside = false;
    VECTOR_EACH (visit, &whole) {
        int64_t end_ns = visit == VECTOR_LAST(&whole) ? INT64_MAX : visit[1].start_ns;
        for (int64_t at_ns = visit->start_ns; at_ns < end_ns;) {
            while (next < times->count && times->items[next].end_ns <= at_ns)
                next++;
            struct interval time =
                next < times->count ? times->items[next] : (struct interval){end_ns, end_ns};
            bool is_inside = time.start_ns <= at_ns;
            bool has_same_spans = visit->lets_sleep_on || at_ns > visit->start_ns;
            VECTOR_PUSH(&sweep->strata->visits,
                        (struct stratum_visit){.start_ns = at_ns,
                                               .stratum = visit->stratum + is_inside * root,
                                               .lets_sleep_on =
                                                   has_same_spans &&
                                                   (lets_sleep_on || is_inside == was_inside)});
            was_inside = is_inside;
            at_ns = is_inside ? time.end_ns : time.start_ns;
        }
    }
    return root;
}

static void measure_nests(struct sweep *sweep)
{
    VECTOR_EACH (visit, &sweep->strata->visits)
        if (visit->stratum && visit != VECTOR_LAST(&sweep->strata->visits))
            sweep->nests.items[visit->stratum].own_ns += visit[1].start_ns - visit->start_ns;
}

// A call needs no sample, since it has a stack of its own.
static void number_strata(struct sweep *sweep)
{
    struct nest *nests = sweep->nests.items;
    VECTOR_PUSH(&sweep->strata->calls, 0);
    for (struct nest *nest = VECTOR_LAST(&sweep->nests); nest > nests; nest--) {
        if (nest->key.call || nest->stays_apart ||
            nest->own_ns / LEAST_PERIODS >= sweep->period_ns) {
            nest->stratum = (uint32_t)sweep->strata->calls.count;
            VECTOR_PUSH(&sweep->strata->calls, nest->key.call);
        } else {
            nests[nest->key.parent].own_ns += nest->own_ns;
        }
    }
    VECTOR_EACH (nest, &sweep->nests)
        if (nest > nests && !nest->stratum)
            nest->stratum = nests[nest->key.parent].stratum;
    VECTOR_EACH (visit, &sweep->strata->visits)
        visit->stratum = nests[visit->stratum].stratum;
}

static void drop_needless_visits(struct strata *strata)
{
    struct stratum_visit *visits = strata->visits.items;
    size_t kept = 0;
    for (size_t i = 0; i < strata->visits.count; i++) {
        bool is_empty =
            i + 1 < strata->visits.count && visits[i + 1].start_ns == visits[i].start_ns;
        if (!is_empty && (!kept || visits[kept - 1].stratum != visits[i].stratum))
            visits[kept++] = visits[i];
    }
    strata->visits.count = kept;
}

static double add_lengths(const interval_list *times)
{
    double total_ns = 0;
    VECTOR_EACH (time, times)
        total_ns += (double)(time->end_ns - time->start_ns);
    return total_ns;
}

void strata_init(struct strata *strata, struct known_times *known, int64_t period_ns)
{
    *strata = (struct strata){0};
    SCOPED(sweep) sweep = {
        .strata = strata, .period_ns = period_ns, .keys = SET_OF(struct nest_key)};
    find_nests(&sweep, &known->spans);
    if (add_lengths(&known->awaited) >= (double)period_ns * LEAST_PERIODS)
        set_times_apart(&sweep, &known->awaited, true);
    if (known->unseen.count) {
        uint32_t root = set_times_apart(&sweep, &known->unseen, false);
        sweep.nests.items[root].stays_apart = true;
    }
    measure_nests(&sweep);
    number_strata(&sweep);
    drop_needless_visits(strata);
}

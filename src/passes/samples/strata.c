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

static int put_outer_first(const void *left_row, const void *right_row, const void *context)
{
    (void)context;
    const struct known_span *left = left_row, *right = right_row;
    int order = COMPARE(right->end_ns, left->end_ns);
    order = order ? order : COMPARE(left->call, right->call);
    return order ? order : COMPARE(left->name, right->name);
}

static void visit_innermost(struct sweep *sweep, int64_t time_ns)
{
    VECTOR_PUSH(&sweep->strata->visits,
                (struct stratum_visit){time_ns, VECTOR_LAST(&sweep->open)->nest});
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
    uint32_t nest = map_intern(&sweep->keys, &(struct nest_key){outer.nest, name, span->call});
    uint32_t slowness =
        span->call ? 0 : measure_slowness(sweep, span->end_ns - span->start_ns, use);
    if (slowness)
        nest = map_intern(&sweep->keys, &(struct nest_key){nest, .slowness = slowness});
    VECTOR_PUSH(&sweep->open, (struct open_span){MIN(span->end_ns, outer.end_ns), nest});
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
    uint32_t outside = map_intern(&sweep->keys, &(struct nest_key){NO_ROW});
    VECTOR_PUSH(&sweep->open, (struct open_span){INT64_MAX, outside});
    VECTOR_PUSH(&sweep->strata->visits, (struct stratum_visit){INT64_MIN, outside});
    VECTOR_EACH (span, spans) {
        close_spans(sweep, span->start_ns);
        open_span(sweep, span, *(struct name_use *)map_ensure(&uses, &span->name));
    }
    close_spans(sweep, INT64_MAX);
    for (size_t i = 0; i < sweep->keys.count; i++)
        VECTOR_PUSH(&sweep->nests,
                    (struct nest){*(const struct nest_key *)map_key(&sweep->keys, i)});
}

// Each nest gets a twin, in a second tree that hangs from the first one's root.
static uint32_t add_twins(struct sweep *sweep)
{
    uint32_t count = (uint32_t)sweep->nests.count;
    for (uint32_t i = 0; i < count; i++) {
        struct nest twin = sweep->nests.items[i];
        twin.key.parent = i ? twin.key.parent + count : 0;
        VECTOR_PUSH(&sweep->nests, twin);
    }
    return count;
}

// Moves the awaited time to the twins.
static void overlay_awaited(struct sweep *sweep, const interval_list *awaited)
{
    uint32_t twin_offset = add_twins(sweep);
    AUTO_VECTOR stratum_visit_list plain = sweep->strata->visits;
    sweep->strata->visits = (stratum_visit_list){0};
    size_t next = 0;
    VECTOR_EACH (visit, &plain) {
        int64_t end_ns = visit == VECTOR_LAST(&plain) ? INT64_MAX : visit[1].start_ns;
        for (int64_t at_ns = visit->start_ns; at_ns < end_ns;) {
            while (next < awaited->count && awaited->items[next].end_ns <= at_ns)
                next++;
            struct interval wait =
                next < awaited->count ? awaited->items[next] : (struct interval){end_ns, end_ns};
            bool is_awaited = wait.start_ns <= at_ns;
            VECTOR_PUSH(&sweep->strata->visits,
                        (struct stratum_visit){at_ns, visit->stratum + is_awaited * twin_offset,
                                               at_ns > visit->start_ns});
            at_ns = is_awaited ? wait.end_ns : wait.start_ns;
        }
    }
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
        if (nest->key.call || nest->own_ns / LEAST_PERIODS >= sweep->period_ns) {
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
    SCOPED(sweep) sweep = {strata, period_ns, SET_OF(struct nest_key)};
    row_sort(&known->spans,
             &(struct row_order){sizeof(struct known_span), 1, .break_tie = put_outer_first});
    row_sort(&known->awaited, &(struct row_order){sizeof(struct interval), 1});
    find_nests(&sweep, &known->spans);
    if (add_lengths(&known->awaited) >= (double)period_ns * LEAST_PERIODS)
        overlay_awaited(&sweep, &known->awaited);
    measure_nests(&sweep);
    number_strata(&sweep);
    drop_needless_visits(strata);
}

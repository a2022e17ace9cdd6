// A device runs behind its host, so a trace often opens with work that was launched before it.
// Correlations count up within a process, so that work's are below those of all recorded calls:
//
//     calls               40  41  42  44
//     stream   [37][38][39][40][41][42][43][44]    37 to 39 predate the trace; 43 lost its launch
//
// So does work that started before the first call. But none does that follows, on its own stream,
// work whose launch was recorded.
#include "passes/unlinked.h"

#include "model/meanings.h"

#include <sys/param.h>

// Importers keep the correlations of different processes apart in the bits above these.
enum { COUNTER_BITS = 32 };

struct first_calls {
    struct map correlations; // From the upper bits of one to the lowest that has them.
    int64_t start_ns;
};

static void first_calls_deinit(struct first_calls *first)
{
    map_deinit(&first->correlations);
}

static void find_first_calls(const struct trace *trace, struct first_calls *first)
{
    uint64_t *lowest = NULL;
    VECTOR_EACH (call, &trace->spans) {
        uint64_t counter = call->correlation >> COUNTER_BITS;
        if (!call->correlation)
            continue;
        if (!lowest || *lowest >> COUNTER_BITS != counter)
            lowest = map_ensure(&first->correlations, &counter);
        *lowest = *lowest ? MIN(*lowest, call->correlation) : call->correlation;
        first->start_ns = MIN(first->start_ns, call->start_ns);
    }
}

static bool precedes(const struct trace *trace, const struct operation *operation,
                     const struct first_calls *first)
{
    const uint64_t *lowest =
        map_find(&first->correlations, &(uint64_t){operation->correlation >> COUNTER_BITS});
    return operation->correlation && lowest &&
           (operation->correlation < *lowest ||
            (operation->start_ns < first->start_ns && !trace->has_disjoint_clocks));
}

void unlinked_explain(struct trace *trace)
{
    SCOPED(first_calls)
    first = {.correlations = MAP_OF(uint64_t, uint64_t), .start_ns = INT64_MAX};
    AUTO_FREE bool *has_linked = memory_new(trace->streams.count, sizeof *has_linked);
    bool knows_calls = false;
    VECTOR_EACH (operation, &trace->operations) {
        if (operation->launch != NO_ROW) {
            has_linked[operation->stream] |=
                !trace->streams.items[operation->stream].is_out_of_order;
            continue;
        }
        if (!knows_calls)
            find_first_calls(trace, &first);
        knows_calls = true;
        if (operation->kind == OPERATION_COPY &&
            name_meaning(trace, NAME_COPY, operation->name).is_migration)
            operation->flags |= OPERATION_IS_MIGRATION;
        else if (!has_linked[operation->stream] && precedes(trace, operation, &first))
            operation->flags |= OPERATION_PREDATES_TRACE;
    }
}

#include "import/recording/awaited_launches.h"

#include "model/row_sort.h"

#include <sys/param.h>

struct device_work {
    int64_t start_ns, end_ns;
    uint64_t correlation;
    uint32_t device;
};

static uint32_t device_of(const void *row, const void *context)
{
    (void)context;
    return ((const struct device_work *)row)->device;
}

// Maps the correlation of each operation that ends a gap to the gap's start. A graph's later gaps
// come after its launch. Unseen time is no gap, so it is taken as work.
static void find_gaps(const struct trace *trace, int64_t shortest_ns, struct map *idle_since)
{
    AUTO_VECTOR VECTOR(struct device_work) all = {0};
    VECTOR_EACH (operation, &trace->operations)
        VECTOR_PUSH(&all, (struct device_work){operation->start_ns, operation->end_ns,
                                               operation->correlation,
                                               trace_operation_device(trace, operation)});
    VECTOR_EACH (span, &trace->device_spans)
        if (span->kind == DEVICE_SPAN_UNSEEN)
            VECTOR_PUSH(&all, (struct device_work){.start_ns = span->start_ns,
                                                   .end_ns = span->end_ns,
                                                   .device = span->device});
    row_sort(&all, &(struct row_order){sizeof *all.items, trace->devices.count, device_of});
    int64_t busy_until_ns = 0;
    VECTOR_EACH (work, &all) {
        bool is_first = work == all.items || work[-1].device != work->device;
        if (!is_first && work->correlation && work->start_ns - busy_until_ns >= shortest_ns &&
            !map_find(idle_since, &work->correlation))
            *(int64_t *)map_ensure(idle_since, &work->correlation) = busy_until_ns;
        busy_until_ns = is_first ? work->end_ns : MAX(busy_until_ns, work->end_ns);
    }
}

void awaited_launches_find(const struct trace *trace, int64_t shortest_ns,
                           awaited_launch_list *found)
{
    SCOPED(map) idle_since = MAP_OF(uint64_t, int64_t);
    find_gaps(trace, shortest_ns, &idle_since);
    VECTOR_EACH (span, &trace->spans) {
        const int64_t *since_ns =
            span->correlation ? map_find(&idle_since, &span->correlation) : NULL;
        if (since_ns && span->start_ns - *since_ns >= shortest_ns)
            VECTOR_PUSH(found, (struct awaited_launch){{*since_ns, span->start_ns}, span->thread});
    }
}

// A lost kernel ran after its launch began, and before the next work on its stream. No file says
// which stream that was, so it is taken to be the device's main one, which has most kernels.
//
//     host     A      B (lost)          C
//     stream   [A]                        [C]
//     counted  busy idle |<--- unseen --->|busy
//
// It had also ended once its thread had waited for the whole device. Nor does a file say which
// device, so the time is unseen on each one that the thread uses.
#include "passes/lost_time.h"

#include "base/bisect.h"
#include "model/builder.h"
#include "model/device_gaps.h"
#include "model/finish_passes.h"
#include "model/meanings.h"
#include "model/schema.h"

#include <sys/param.h>

struct loss {
    struct interval call;
    int64_t drained_ns; // When its thread's next wait for the whole device ended; or INT64_MAX.
    uint32_t thread;
};

typedef VECTOR(struct loss) loss_list;

// Who has work on a device, and where.
struct device_users {
    bool *threads, *processes;
    bool has_any;
    uint32_t main_stream; // NO_ROW if it ran no kernel.
    int64_t end_ns;       // Of its last operation.
};

static void device_users_deinit(struct device_users *users)
{
    memory_release(&users->threads);
    memory_release(&users->processes);
}

static void device_users_init(struct device_users *users, const struct trace *trace,
                              struct row_range rows)
{
    AUTO_FREE uint32_t *kernel_counts = memory_new(trace->streams.count, sizeof *kernel_counts);
    uint32_t most = 0;
    *users = (struct device_users){.main_stream = NO_ROW, .end_ns = INT64_MIN};
    users->threads = memory_new(trace->threads.count, sizeof *users->threads);
    users->processes = memory_new(trace->processes.count, sizeof *users->processes);
    for (uint32_t i = 0; i < rows.count; i++) {
        const struct operation *operation = &trace->operations.items[rows.first + i];
        users->end_ns = MAX(users->end_ns, operation->end_ns);
        if (operation->launch == NO_ROW)
            continue;
        uint32_t thread = trace->spans.items[operation->launch].thread;
        users->threads[thread] = users->processes[trace->threads.items[thread].process] = true;
        users->has_any = true;
        if (operation->kind == OPERATION_KERNEL && ++kernel_counts[operation->stream] > most) {
            most++;
            users->main_stream = operation->stream;
        }
    }
}

static int compare_losses(const void *left, const void *right)
{
    return COMPARE(((const struct loss *)left)->call.start_ns,
                   ((const struct loss *)right)->call.start_ns);
}

// Lists the losses in order of time, and notes the threads that have any work.
static void list_losses(const struct trace *trace, loss_list *losses, bool *has_work)
{
    uint32_t thread = NO_ROW;
    int64_t drained_ns = INT64_MAX;
    for (size_t row = trace->spans.count; row--;) {
        const struct span *call = &trace->spans.items[row];
        if (call->kind != SPAN_CALL)
            continue;
        drained_ns = call->thread == thread ? drained_ns : INT64_MAX;
        thread = call->thread;
        has_work[thread] |= (call->flags & SPAN_HAS_WORK) != 0;
        if (call->flags & SPAN_LOST_ITS_WORK)
            VECTOR_PUSH(losses, (struct loss){.call = {call->start_ns, call->end_ns},
                                              .drained_ns = drained_ns,
                                              .thread = thread});
        else if (span_meaning(trace, call).drains_device)
            drained_ns = call->end_ns;
    }
    VECTOR_SORT(losses, compare_losses);
}

static bool is_stated(const unseen_list *stated, int64_t time_ns)
{
    size_t next = BISECT(i, stated->count, stated->items[i].end_ns <= time_ns);
    return next < stated->count && stated->items[next].start_ns <= time_ns;
}

// Moves the rows on to the first of a stream that was launched after a time. NULL if there is none.
static const struct operation *find_next_work(const struct trace *trace, struct row_range *rows,
                                              uint32_t stream, int64_t time_ns)
{
    for (; rows->count; rows->first++, rows->count--) {
        const struct operation *operation = &trace->operations.items[rows->first];
        if (operation->stream == stream && operation->launch != NO_ROW &&
            trace->spans.items[operation->launch].start_ns > time_ns)
            return operation;
    }
    return NULL;
}

// A host may be far ahead when the trace begins. What it launched after the device's `first`
// operation does not make the device's span begin any sooner.
static int64_t earliest_start(const struct trace *trace, const struct operation *first,
                              int64_t launch_ns)
{
    bool follows = first->launch == NO_ROW ? first->flags & OPERATION_PREDATES_TRACE
                                           : trace->spans.items[first->launch].start_ns < launch_ns;
    return follows ? MAX(launch_ns, first->start_ns) : launch_ns;
}

// Appends stretches that are sorted and disjoint.
static void find_holes(const struct trace *trace, uint32_t device, const loss_list *losses,
                       const bool *has_work, interval_list *holes)
{
    struct row_range rows = trace->devices.items[device].operations;
    const struct operation *first = &trace->operations.items[rows.first];
    SCOPED(device_users) users = {0};
    AUTO_VECTOR unseen_list stated = {0};
    device_users_init(&users, trace, rows);
    unseen_stated(trace, device, &stated);
    VECTOR_EACH (loss, losses) {
        int64_t start_ns = earliest_start(trace, first, loss->call.start_ns);
        bool may_use =
            has_work[loss->thread]
                ? users.threads[loss->thread]
                : users.processes[trace->threads.items[loss->thread].process] || !users.has_any;
        if (!may_use || is_stated(&stated, start_ns))
            continue;
        const struct operation *next =
            find_next_work(trace, &rows, users.main_stream, loss->call.start_ns);
        int64_t end_ns =
            MIN(loss->drained_ns, next ? next->start_ns : MAX(users.end_ns, loss->call.end_ns));
        if (holes->count && start_ns <= VECTOR_LAST(holes)->end_ns)
            VECTOR_LAST(holes)->end_ns = MAX(VECTOR_LAST(holes)->end_ns, end_ns);
        else
            VECTOR_PUSH(holes, (struct interval){start_ns, end_ns});
    }
}

void lost_time_add(struct trace *trace)
{
    if (trace->has_disjoint_clocks)
        return;
    AUTO_VECTOR loss_list losses = {0};
    AUTO_FREE bool *has_work = memory_new(trace->threads.count, sizeof *has_work);
    list_losses(trace, &losses, has_work);
    for (uint32_t device = 0; device < trace->devices.count; device++) {
        AUTO_VECTOR interval_list holes = {0};
        if (trace->devices.items[device].operations.count)
            find_holes(trace, device, &losses, has_work, &holes);
        VECTOR_EACH (hole, &holes)
            trace_add_unseen(trace, device, *hole,
                             trace_intern(trace, "kernels that were launched are missing"));
        if (holes.count)
            finish_sort_table(trace, TABLE_ID(device_spans));
    }
}

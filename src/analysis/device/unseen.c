#include "analysis/device/unseen.h"

#include "analysis/selection/selected_time.h"

#include <sys/param.h>

static void add_selected(struct window_list windows, struct unseen_stretch stretch,
                         unseen_list *out)
{
    if (stretch.start_ns >= stretch.end_ns)
        return;
    windows = windows_during(windows, stretch.start_ns, stretch.end_ns);
    for (size_t i = 0; i < windows.count; i++)
        VECTOR_PUSH(out, (struct unseen_stretch){
                             .start_ns = MAX(stretch.start_ns, windows.items[i].start_ns),
                             .end_ns = MIN(stretch.end_ns, windows.items[i].end_ns),
                             .cause = stretch.cause});
}

void unseen_find(const struct trace *trace, uint32_t device, unseen_list *out)
{
    AUTO_VECTOR unseen_list stated = {0};
    unseen_stated(trace, device, &stated);
    struct window_list windows = selected_on_device(trace, device);
    struct row_range rows = trace->devices.items[device].operations;
    const struct operation *operations = trace->operations.items;
    uint32_t row = rows.first, end = rows.first + rows.count;
    int64_t busy_until_ns = INT64_MIN;
    VECTOR_EACH (stretch, &stated) {
        struct unseen_stretch part = *stretch;
        for (; row < end && operations[row].start_ns < stretch->end_ns; row++) {
            part.start_ns = MAX(stretch->start_ns, busy_until_ns);
            part.end_ns = operations[row].start_ns;
            add_selected(windows, part, out);
            busy_until_ns = MAX(busy_until_ns, operations[row].end_ns);
        }
        part.start_ns = MAX(stretch->start_ns, busy_until_ns);
        part.end_ns = stretch->end_ns;
        add_selected(windows, part, out);
    }
}

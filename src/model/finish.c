#include "model/finish.h"

#include "model/finish_passes.h"

bool name_test_passes(struct name_test *names, string_id name)
{
    VECTOR_EXTEND(&names->answers, (size_t)name + 1);
    uint8_t *answer = &names->answers.items[name];
    if (!*answer)
        *answer = 1 + names->test(trace_text(names->trace, name));
    return *answer - 1;
}

void name_test_deinit(struct name_test *names)
{
    VECTOR_FREE(&names->answers);
}

static void extend_range(struct row_range *range, size_t row)
{
    if (!range->count++)
        range->first = (uint32_t)row;
}

void trace_index_rows(struct trace *trace)
{
    struct thread *threads = trace->threads.items;
    VECTOR_EACH (thread, &trace->threads)
        thread->activities = thread->spans = (struct row_range){0};
    VECTOR_EACH (device, &trace->devices)
        device->operations = (struct row_range){0};
    for (size_t row = 0; row < trace->activities.count; row++)
        extend_range(&threads[trace->activities.items[row].thread].activities, row);
    for (size_t row = 0; row < trace->spans.count; row++)
        extend_range(&threads[trace->spans.items[row].thread].spans, row);
    for (size_t row = 0; row < trace->operations.count; row++) {
        uint32_t device = trace_operation_device(trace, &trace->operations.items[row]);
        extend_range(&trace->devices.items[device].operations, row);
    }
}

// What Nsight Systems saw on GPUs, under the names that Kineto gives the same things.
#include "import/nsight/database.h"

#include "base/bisect.h"
#include "base/text.h"

enum { WARP_THREADS = 32, MEMORY_PAGEABLE = 0, FIRST_MIGRATION_KIND = 11, MOST_KERNEL_TABLES = 4 };
enum sync_type { SYNC_EVENT = 1, SYNC_STREAM_WAIT_EVENT, SYNC_STREAM, SYNC_CONTEXT };

// 0 for what is unknown or out of range.
static uint32_t to_small(int64_t number)
{
    return number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static uint32_t small_number(struct nsight *nsight, const char *column)
{
    return to_small(nsight_integer(nsight, column));
}

// Until 2021 GPUs were in another table, whose columns had other names.
static int64_t gpu_number(struct nsight *nsight, const char *column, const char *older_column)
{
    int64_t number = nsight_integer(nsight, column);
    return number == NO_NUMBER ? nsight_integer(nsight, older_column) : number;
}

static void read_gpu(struct nsight *nsight)
{
    static const struct {
        const char *property, *column, *older_column;
    } names[] = {{"totalGlobalMem", "totalMemory", ""},
                 {"computeMajor", "computeMajor", "computeCapabilityMajor"},
                 {"computeMinor", "computeMinor", "computeCapabilityMinor"},
                 {"maxThreadsPerBlock", "maxThreadsPerBlock", ""},
                 {"regsPerMultiprocessor", "maxRegistersPerSm", ""},
                 {"sharedMemPerMultiprocessor", "maxShmemPerSm", ""}};
    struct trace *trace = nsight->trace;
    struct argument properties[COUNT_OF(names)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        properties[count] = (struct argument){
            trace_intern(trace, names[i].property), VALUE_INTEGER,
            .integer = gpu_number(nsight, names[i].column, names[i].older_column)};
        count += properties[count].integer != NO_NUMBER;
    }
    uint32_t warps = to_small(gpu_number(nsight, "maxWarpsPerSm", "maxWarpsPerMultiprocessor"));
    *(struct device *)map_ensure(&nsight->gpus, &(int64_t){gpu_number(nsight, "id", "deviceId")}) =
        (struct device){
            .name = trace_intern(trace, nsight_text(nsight, "name")),
            .multiprocessors = to_small(gpu_number(nsight, "smCount", "numMultiprocessors")),
            .max_threads_per_multiprocessor = warps * WARP_THREADS,
            .properties = trace_add_arguments(trace, properties, count),
        };
}

// Exports without TARGET_INFO_CUDA_DEVICE give each GPU one CUDA number, for all processes.
static void read_shared_ordinal(struct nsight *nsight)
{
    int64_t key[2] = {NO_NUMBER, nsight_integer(nsight, "cuDevice")};
    if (!map_find(&nsight->ordinals, key))
        *(int64_t *)map_ensure(&nsight->ordinals, key) = nsight_integer(nsight, "id");
}

// Under CUDA_VISIBLE_DEVICES, every process may call its own GPU 0. The entry with no pid holds
// what a number meant to the last process.
static void read_ordinal(struct nsight *nsight)
{
    int64_t number = nsight_integer(nsight, "cudaId"), gpu = nsight_integer(nsight, "gpuId");
    const int64_t *earlier = map_find(&nsight->ordinals, (int64_t[2]){NO_NUMBER, number});
    if (gpu == NO_NUMBER)
        return;
    nsight->numbers_conflict |= earlier && *earlier != gpu;
    *(int64_t *)map_ensure(&nsight->ordinals, (int64_t[2]){NO_NUMBER, number}) = gpu;
    *(int64_t *)map_ensure(&nsight->ordinals, (int64_t[2]){nsight_integer(nsight, "pid"), number}) =
        gpu;
}

static uint32_t row_device(struct nsight *nsight)
{
    struct trace *trace = nsight->trace;
    int64_t number = small_number(nsight, "deviceId");
    const int64_t *found = map_find(
        &nsight->ordinals, (int64_t[2]){nsight_pid(nsight_integer(nsight, "globalPid")), number});
    found = found ? found : map_find(&nsight->ordinals, (int64_t[2]){NO_NUMBER, number});
    int64_t gpu = found ? *found : number;
    size_t known = trace->devices.count;
    uint32_t row = trace_add_device(trace, nsight->numbers_conflict ? gpu : number);
    const struct device *described = row == known ? map_find(&nsight->gpus, &gpu) : NULL;
    if (described) {
        struct device *device = &trace->devices.items[row];
        *device = (struct device){device->number,
                                  device->rank,
                                  described->name,
                                  described->multiprocessors,
                                  described->max_threads_per_multiprocessor,
                                  described->properties};
    }
    return row;
}

static uint32_t row_stream(struct nsight *nsight)
{
    return trace_add_stream(nsight->trace, row_device(nsight), small_number(nsight, "streamId"));
}

static void add_operation(struct nsight *nsight, struct operation operation)
{
    if (!nsight_interval(nsight, &operation.start_ns, &operation.end_ns))
        return;
    int64_t bytes = nsight_integer(nsight, "bytes");
    operation.bytes = bytes < 0 ? NO_NUMBER : bytes;
    operation.correlation = nsight_correlation(nsight);
    operation.stream = row_stream(nsight);
    if (nsight_integer(nsight, "graphNodeId") > 0)
        operation.flags |= OPERATION_IS_FROM_GRAPH;
    VECTOR_PUSH(&nsight->trace->operations, operation);
}

static void read_kernel(struct nsight *nsight)
{
    struct trace *trace = nsight->trace;
    struct kernel_shape shape = {
        {small_number(nsight, "gridX"), small_number(nsight, "gridY"),
         small_number(nsight, "gridZ")},
        {small_number(nsight, "blockX"), small_number(nsight, "blockY"),
         small_number(nsight, "blockZ")},
        small_number(nsight, "registersPerThread"),
        small_number(nsight, "staticSharedMemory") + small_number(nsight, "dynamicSharedMemory"),
        .occupancy = -1,
    };
    uint32_t device = row_device(nsight),
             multiprocessors = trace->devices.items[device].multiprocessors;
    if (multiprocessors)
        shape.warps_per_multiprocessor = (double)shape.grid[0] * shape.grid[1] * shape.grid[2] *
                                         shape.block[0] * shape.block[1] * shape.block[2] /
                                         multiprocessors / WARP_THREADS;
    const char *name = nsight_string(nsight, "demangledName");
    add_operation(
        nsight, (struct operation){
                    .name = trace_intern(trace, *name ? name : nsight_string(nsight, "shortName")),
                    .shape = trace_add_shape(trace, &shape),
                });
}

// By default a graph is traced as a whole, and its kernels are not listed.
static void read_graph(struct nsight *nsight)
{
    string_id name =
        trace_intern_format(nsight->trace, "CUDA graph %u", small_number(nsight, "graphId"));
    add_operation(nsight, (struct operation){.name = name, .flags = OPERATION_IS_FROM_GRAPH});
}

static const char *memory_kind(struct nsight *nsight, const char *column)
{
    static const char *const kinds[] = {"Pageable", "Pinned",        "Device",        "Array",
                                        "Managed",  "Device Static", "Managed Static"};
    uint64_t kind = (uint64_t)nsight_integer(nsight, column);
    return kind < COUNT_OF(kinds) ? kinds[kind] : "Unknown";
}

static void add_migration(struct nsight *nsight, const char *direction)
{
    static const char *const causes[] = {"",
                                         " (prefetch)",
                                         " (page fault)",
                                         " (speculative prefetch)",
                                         " (eviction)",
                                         " (access counters)"};
    uint32_t cause = small_number(nsight, "migrationCause");
    string_id name = trace_intern_format(nsight->trace, "Unified memory migration %s%s", direction,
                                         causes[cause < COUNT_OF(causes) ? cause : 0]);
    add_operation(nsight, (struct operation){.name = name, .kind = OPERATION_COPY});
}

static void read_copy(struct nsight *nsight)
{
    static const char *const directions[] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH",
                                             "AtoA",    "AtoD", "DtoA", "DtoD", "HtoH",
                                             "PtoP",    "HtoD", "DtoH", "DtoD"};
    uint32_t direction = small_number(nsight, "copyKind");
    if (direction >= FIRST_MIGRATION_KIND && direction < COUNT_OF(directions)) {
        add_migration(nsight, directions[direction]);
        return;
    }
    bool is_pageable = nsight_integer(nsight, "srcKind") == MEMORY_PAGEABLE ||
                       nsight_integer(nsight, "dstKind") == MEMORY_PAGEABLE;
    string_id name =
        trace_intern_format(nsight->trace, "Memcpy %s (%s -> %s)",
                            directions[direction < COUNT_OF(directions) ? direction : 0],
                            memory_kind(nsight, "srcKind"), memory_kind(nsight, "dstKind"));
    add_operation(nsight, (struct operation){.name = name,
                                             .kind = OPERATION_COPY,
                                             .flags = is_pageable ? OPERATION_IS_PAGEABLE : 0});
}

static void read_set(struct nsight *nsight)
{
    string_id name =
        trace_intern_format(nsight->trace, "Memset (%s)", memory_kind(nsight, "memKind"));
    add_operation(nsight, (struct operation){.name = name, .kind = OPERATION_SET});
}

static struct event_record row_event(struct nsight *nsight)
{
    return (struct event_record){nsight_correlation(nsight), nsight_integer(nsight, "eventId"),
                                 nsight_process(nsight)};
}

static void read_event_record(struct nsight *nsight)
{
    struct event_record record = row_event(nsight);
    record.stream = row_stream(nsight);
    VECTOR_PUSH(&nsight->event_records, record);
}

static int compare_event_records(const void *left, const void *right)
{
    const struct event_record *a = left, *b = right;
    return a->event != b->event ? COMPARE(a->event, b->event)
                                : COMPARE(a->correlation, b->correlation);
}

// Events are used again, so a wait is for the last time that its event was recorded before it.
static const struct event_record *find_awaited_record(struct nsight *nsight)
{
    struct event_record wait = row_event(nsight);
    const struct event_record *records = nsight->event_records.items;
    size_t earlier =
        BISECT(i, nsight->event_records.count, compare_event_records(&records[i], &wait) < 0);
    const struct event_record *record = earlier ? &records[earlier - 1] : NULL;
    return record && record->event == wait.event && record->process == wait.process ? record : NULL;
}

static struct wait make_wait(struct nsight *nsight, enum sync_type type,
                             const struct device_span *span)
{
    struct wait wait = {span->correlation, .waiting_stream = span->stream,
                        .waiter_kind =
                            type == SYNC_STREAM_WAIT_EVENT ? WAITER_STREAM : WAITER_HOST};
    if (type == SYNC_CONTEXT || type == SYNC_STREAM) {
        wait.awaited_kind = type == SYNC_CONTEXT ? AWAITED_DEVICE : AWAITED_STREAM;
        wait.place = type == SYNC_CONTEXT ? span->device : span->stream;
        return wait;
    }
    const struct event_record *record = find_awaited_record(nsight);
    wait.awaited_kind = AWAITED_EVENT;
    wait.awaited = record ? record->correlation : 0;
    wait.place = record ? record->stream : NO_ROW;
    return wait;
}

static void read_synchronization(struct nsight *nsight)
{
    static const char *const names[] = {NULL, "Event Sync", "Stream Wait Event", "Stream Sync",
                                        "Context Sync"};
    struct trace *trace = nsight->trace;
    uint32_t type = small_number(nsight, "syncType");
    struct device_span span = {.stream = NO_ROW, .kind = DEVICE_SPAN_SYNCHRONIZATION};
    if (!type || type > SYNC_CONTEXT || !nsight_interval(nsight, &span.start_ns, &span.end_ns))
        return;
    span.correlation = nsight_correlation(nsight);
    span.device = row_device(nsight);
    span.name = trace_intern(trace, names[type]);
    if (type == SYNC_STREAM_WAIT_EVENT || type == SYNC_STREAM)
        span.stream = row_stream(nsight);
    VECTOR_PUSH(&trace->waits, make_wait(nsight, type, &span));
    VECTOR_PUSH(&trace->device_spans, span);
}

// A name with any other letters could not be put in a query as it is.
static void note_kernel_table(struct nsight *nsight)
{
    const char *name = nsight_text(nsight, "name");
    if (!strcmp(nsight_text(nsight, "type"), "table") && strstr(name, "KERNEL") &&
        !text_starts_with(name, "ENUM_") &&
        !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] &&
        nsight->kernel_tables.count < MOST_KERNEL_TABLES)
        VECTOR_PUSH(&nsight->kernel_tables, trace_intern(nsight->trace, name));
}

// CUPTI has had other names and versions for the same record. Only one is read, as two may repeat
// each other.
static void read_other_kernel_table(struct nsight *nsight)
{
    bool has_read = false;
    nsight_read_table(nsight, "sqlite_master", note_kernel_table);
    VECTOR_EACH (table, &nsight->kernel_tables) {
        AUTO_FREE char *name = memory_copy_text(trace_text(nsight->trace, *table));
        if (!has_read && (!strcmp(name, "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL") ||
                          text_starts_with(name, "CUPTI_ACTIVITY_KIND_KERNEL_V"))) {
            has_read = nsight_read_table(nsight, name, read_kernel);
            continue;
        }
        AUTO_FREE char *message = memory_format(
            "the table %.100s was not understood, so any kernels in it are missing", name);
        trace_remark(nsight->trace, message, 0);
    }
}

void nsight_read_devices(struct nsight *nsight)
{
    if (!nsight_read_table(nsight, "TARGET_INFO_CUDA_GPU", read_gpu)) {
        nsight_read_table(nsight, "TARGET_INFO_GPU", read_gpu);
        if (!nsight_read_table(nsight, "TARGET_INFO_CUDA_DEVICE", read_ordinal))
            nsight_read_table(nsight, "TARGET_INFO_GPU", read_shared_ordinal);
    }
    if (!nsight_read_table(nsight, "CUPTI_ACTIVITY_KIND_KERNEL", read_kernel))
        read_other_kernel_table(nsight);
    nsight_read_table(nsight, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", read_graph);
    nsight_read_table(nsight, "CUPTI_ACTIVITY_KIND_MEMCPY", read_copy);
    nsight_read_table(nsight, "CUPTI_ACTIVITY_KIND_MEMSET", read_set);
    nsight_read_table(nsight, "CUPTI_ACTIVITY_KIND_CUDA_EVENT", read_event_record);
    VECTOR_SORT(&nsight->event_records, compare_event_records);
    nsight_read_table(nsight, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", read_synchronization);
}

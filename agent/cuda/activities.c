#include "cuda/activities.h"

#include "cuda/api_table.h"
#include "cuda/losses.h"
#include "cuda/places.h"

#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 64, TID_LIMIT = 1 << 22 };

// Operations are named as PyTorch's profiler names them.
static const char *const directions[] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                         "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
static const char *const memories[] = {"Unknown", "Pageable", "Pinned",        "Device",
                                       "Array",   "Managed",  "Device Static", "Managed Static"};

#define NAME_IN(names, index) ((names)[(index) < sizeof(names) / sizeof *(names) ? (index) : 0])

// What kernels, copies and sets have in common.
struct work {
    struct cupti_interval time;
    struct cupti_place place;
    uint32_t correlation;
    uint64_t node;
    struct record_operation record;
};

static struct work read_kernel(struct agent_thread *thread, const struct cupti_kernel *kernel)
{
    const char *name = kernel->name && *kernel->name ? kernel->name : "[unnamed kernel]";
    struct recorded_shape shape = {{kernel->grid[0], kernel->grid[1], kernel->grid[2]},
                                   {kernel->block[0], kernel->block[1], kernel->block[2]},
                                   kernel->registers_per_thread,
                                   (int64_t)kernel->static_shared_bytes +
                                       kernel->dynamic_shared_bytes};
    struct record_operation record = {.kind = RECORDED_KERNEL, .bytes = -1};
    record.name = agent_define(thread, MESSAGE_DEFINE_SYMBOL, name,
                               strnlen(name, CHANNEL_MAX_DEFINITION_BYTES));
    record.shape = agent_shape(thread, &shape);
    return (struct work){kernel->time, kernel->place, kernel->correlation, kernel->node, record};
}

static struct record_operation read_transfer(struct agent_thread *thread,
                                             const struct cupti_transfer *copy)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "Memcpy %s (%s -> %s)", NAME_IN(directions, copy->direction),
             NAME_IN(memories, copy->source), NAME_IN(memories, copy->destination));
    bool is_pageable = copy->source == MEMORY_PAGEABLE || copy->destination == MEMORY_PAGEABLE;
    return (struct record_operation){.kind = RECORDED_COPY,
                                     .name = agent_text(thread, name),
                                     .bytes = (int64_t)copy->bytes,
                                     .flags = is_pageable ? RECORDED_IS_PAGEABLE : 0};
}

static struct work read_copy(struct agent_thread *thread, const struct cupti_copy *copy)
{
    return (struct work){copy->transfer.time, copy->place,
                         copy->correlation ? copy->correlation : copy->runtime_correlation,
                         copy->node, read_transfer(thread, &copy->transfer)};
}

static struct work read_peer_copy(struct agent_thread *thread, const struct cupti_peer_copy *copy)
{
    return (struct work){copy->transfer.time, copy->place, copy->correlation, copy->node,
                         read_transfer(thread, &copy->transfer)};
}

static struct work read_set(struct agent_thread *thread, const struct cupti_set *set)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "Memset (%s)", NAME_IN(memories, set->memory));
    struct record_operation record = {
        .kind = RECORDED_SET, .name = agent_text(thread, name), .bytes = (int64_t)set->bytes};
    return (struct work){set->time, set->place, set->correlation, set->node, record};
}

// Work with no times is sent too, and is counted when it is read.
static void send_work(struct agent_thread *thread, struct work work, bool is_forced)
{
    work.record.correlation = cupti_widen(work.correlation);
    work.record.stream = places_stream(thread, work.place);
    work.record.node = (int64_t)work.node;
    work.record.start_ns = (int64_t)work.time.start;
    work.record.duration_ns = (int64_t)(work.time.end - work.time.start);
    if (is_forced && !work.time.end)
        work.record.flags |= RECORDED_IS_PENDING;
    CUDA_SEND(thread, RECORD_OPERATION, work.record);
    losses_note_record(work.record.correlation);
}

static void send_late_call(struct agent_thread *thread, const char *name, uint32_t tid,
                           struct cupti_interval time, struct record_call call)
{
    if (!name || !time.start || time.end < time.start || !tid || tid > TID_LIMIT)
        return;
    call.start_ns = (int64_t)time.start;
    call.duration_ns = (int64_t)(time.end - time.start);
    call.thread = tid;
    call.name = agent_text(thread, name);
    CUDA_SEND(thread, RECORD_LATE_CALL, call);
}

static void send_past_call(struct agent_thread *thread, const struct cupti_past_call *past)
{
    bool is_driver = past->kind != KIND_RUNTIME_CALL;
    struct api_function function =
        past->kind == KIND_INTERNAL_LAUNCH
            ? (struct api_function){"Driver Internal Launch", ROLE_PLAIN}
            : api_table_find(is_driver ? DOMAIN_DRIVER : DOMAIN_RUNTIME, past->id);
    struct record_call call = {.correlation = cupti_widen(past->correlation),
                               .flags = is_driver ? RECORDED_IS_DRIVER_CALL : 0};
    if (function.role == ROLE_PLAIN)
        send_late_call(thread, function.name, past->tid, past->time, call);
    losses_note_record(call.correlation);
}

// NULL for the fetching of records, which does not hold the program up.
static const char *name_overhead(uint32_t kind)
{
    switch (kind) {
    case OVERHEAD_COMPILER:
        return "Driver Compiler";
    case OVERHEAD_INSTRUMENTATION:
        return "CUPTI Instrumentation";
    case OVERHEAD_RESOURCE:
        return "CUPTI Resource";
    case OVERHEAD_MODULE_LOADING:
        return "Runtime Triggered Module Loading";
    case OVERHEAD_FUNCTION_LOADING:
        return "Lazy Function Loading";
    case OVERHEAD_COMMAND_BUFFER_FULL:
        return "Command Buffer Full";
    default:
        return NULL;
    }
}

static void send_overhead(struct agent_thread *thread, const struct cupti_overhead *overhead)
{
    if (overhead->object_kind == OBJECT_THREAD)
        send_late_call(thread, name_overhead(overhead->overhead_kind), overhead->tid,
                       overhead->time, (struct record_call){.flags = RECORDED_IS_DRIVER_CALL});
}

void activities_send(struct agent_thread *thread, const void *record, bool is_forced)
{
    uint32_t kind = *(const uint32_t *)record;
    if (kind == KIND_KERNEL)
        send_work(thread, read_kernel(thread, record), is_forced);
    else if (kind == KIND_COPY)
        send_work(thread, read_copy(thread, record), is_forced);
    else if (kind == KIND_PEER_COPY)
        send_work(thread, read_peer_copy(thread, record), is_forced);
    else if (kind == KIND_SET)
        send_work(thread, read_set(thread, record), is_forced);
    else if (kind == KIND_RUNTIME_CALL || kind == KIND_DRIVER_CALL || kind == KIND_INTERNAL_LAUNCH)
        send_past_call(thread, record);
    else if (kind == KIND_OVERHEAD)
        send_overhead(thread, record);
    else if (kind == KIND_DEVICE)
        places_add_device(thread, record);
}

void activities_release(void *record)
{
    struct cupti_overhead *overhead = record;
    if (overhead->kind == KIND_OVERHEAD && cupti_version >= VERSION_WITH_OVERHEAD_DATA &&
        overhead->overhead_kind == OVERHEAD_COMMAND_BUFFER_FULL)
        free(overhead->data);
}

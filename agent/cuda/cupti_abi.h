// cupti_abi.h: the part of CUPTI's binary interface that the agent uses, so that building it needs
// no toolkit. It is the same from CUDA 12.0 to 13.x, whose records only grow at their ends.
//
// A struct here stops at the last field that is read. tests/fixtures/cuda/layouts.c holds every
// offset and number against NVIDIA's headers.
#pragma once
#include <stddef.h>
#include <stdint.h>

// As `cuptiGetVersion` gives them.
enum {
    VERSION_OLDEST = 18,
    VERSION_WITH_OVERHEAD_DATA = 22, // 12.4
    VERSION_TOO_NEW = 140000,
};

enum cupti_result {
    RESULT_END_OF_BUFFER = 12,
    RESULT_NOT_INITIALIZED = 15,
    RESULT_OTHER_SUBSCRIBER = 39,
};

enum { THREAD_IDS_OF_SYSTEM = 1, ATTRIBUTE_PER_THREAD_BUFFERS = 9 };
enum cupti_flush { FLUSH_COMPLETE, FLUSH_FORCED };

// Callbacks

enum cupti_domain { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2, DOMAIN_RESOURCE = 3, DOMAIN_STATE = 6 };
enum { SITE_ENTER = 0, STATE_FATAL_ERROR = 1 };
enum { CALLBACK_ID_LIMIT = 2048 }; // CUDA 13.0 has 807 for the driver.

enum cupti_resource_event {
    RESOURCE_CONTEXT_CREATED = 1,
    RESOURCE_STREAM_CREATED = 3,
    RESOURCE_NODE_CREATED = 13,
    RESOURCE_NODE_CLONED = 20,
};

// The handles that stand for a context's streams, besides NULL.
enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };

struct cupti_call {
    uint32_t site;
    const char *unread_name;
    union {                    // Its parameters.
        void *const *handles;  // For the calls whose first ones are streams and events.
        const uint64_t *words; // For the sizes of copies and sets.
    };
    const int *result; // Only on the way out.
    const char *unread_symbol;
    void *context;
    uint64_t unread[2];
    uint32_t correlation;
};

struct cupti_graph {
    void *unread_graphs[2], *node, *original_node;
};

struct cupti_resource {
    void *context, *stream;
    const struct cupti_graph *graph;
};

struct cupti_state {
    int result;
    const char *message; // May be NULL.
};

// Activity records

enum cupti_kind {
    KIND_COPY = 1,
    KIND_SET = 2,
    KIND_DRIVER_CALL = 4,
    KIND_RUNTIME_CALL = 5,
    KIND_DEVICE = 8,
    KIND_KERNEL = 10, // The concurrent kind. The other one serialises kernels.
    KIND_OVERHEAD = 17,
    KIND_PEER_COPY = 22,
    KIND_INTERNAL_LAUNCH = 48,
};

// The `cudaMemcpyKind`s that surely involve a device lie between these.
enum { COPY_HOST_TO_DEVICE = 1, COPY_DEVICE_TO_DEVICE = 3 };

enum { MEMORY_PAGEABLE = 1, OBJECT_THREAD = 2 };

enum cupti_overhead_kind {
    OVERHEAD_COMPILER = 1,
    OVERHEAD_INSTRUMENTATION = 2 << 16,
    OVERHEAD_RESOURCE = 3 << 16,
    OVERHEAD_MODULE_LOADING = 4 << 16,
    OVERHEAD_FUNCTION_LOADING = 5 << 16,
    OVERHEAD_COMMAND_BUFFER_FULL = 6 << 16,
};

struct cupti_interval {
    uint64_t start, end; // Both 0 if there was no timing.
};

struct cupti_place {
    uint32_t device, context, stream;
};

struct cupti_kernel {
    uint32_t kind;
    uint16_t unread_configuration, registers_per_thread;
    uint32_t unread_caches[2];
    struct cupti_interval time;
    uint64_t unread_completion;
    struct cupti_place place;
    int32_t grid[3], block[3], static_shared_bytes, dynamic_shared_bytes;
    uint32_t unread_local_memory[2], correlation;
    int64_t unread_grid;
    const char *name; // Mangled, and shared between records.
    uint64_t unread_latencies[4], node;
};

// How copies of both kinds begin.
struct cupti_transfer {
    uint32_t kind;
    uint8_t direction, source, destination, unread_flags;
    uint64_t bytes;
    struct cupti_interval time;
};

struct cupti_copy {
    struct cupti_transfer transfer;
    struct cupti_place place;
    uint32_t correlation, runtime_correlation;
    uint64_t unread, node;
};

struct cupti_peer_copy {
    struct cupti_transfer transfer;
    struct cupti_place place;
    uint32_t unread_ends[4], correlation;
    uint64_t unread, node;
};

struct cupti_set {
    uint32_t kind, unread_value;
    uint64_t bytes;
    struct cupti_interval time;
    struct cupti_place place;
    uint32_t correlation;
    uint16_t unread_flags, memory;
    uint64_t unread, node;
};

struct cupti_past_call {
    uint32_t kind, id;
    struct cupti_interval time;
    uint32_t unread_pid, tid, correlation;
};

struct cupti_overhead {
    uint32_t kind, overhead_kind, object_kind, unread_pid, tid, unread_object;
    struct cupti_interval time;
    uint64_t unread_correlation;
    void *data; // From VERSION_WITH_OVERHEAD_DATA. The reader frees it.
};

struct cupti_device {
    uint32_t kind, unread_flags;
    uint64_t unread_bandwidth, memory_bytes;
    uint32_t unread_sizes[2], warp_threads, unread_engines[2], multiprocessors, unread_rate;
    uint32_t warps_per_multiprocessor, unread_blocks;
    uint32_t shared_bytes_per_multiprocessor, registers_per_multiprocessor;
    uint32_t registers_per_block, shared_bytes_per_block, threads_per_block, unread_extents[6];
    uint32_t compute_major, compute_minor, device, unread_correction;
    uint64_t uuid[2];
    const char *name; // Only some versions give it away, so it is never freed.
    uint8_t is_visible, is_partitioned;
    uint64_t unread_instances, partition_uuid[2];
};

// Functions

typedef void cupti_callback(void *user, uint32_t domain, uint32_t id, const void *data);
typedef uint64_t cupti_clock(void);
typedef void cupti_buffer_request(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void cupti_buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t filled);

// Each is NVIDIA's function of that name with "cupti" before it, and returns 0 for success.
struct cupti_functions {
    int (*GetVersion)(uint32_t *version);
    int (*GetResultString)(int result, const char **text);
    int (*GetTimestamp)(uint64_t *time_ns);
    int (*GetCallbackName)(uint32_t domain, uint32_t id, const char **name);
    int (*Subscribe)(void **subscriber, cupti_callback *callback, void *user);
    int (*Unsubscribe)(void *subscriber);
    int (*EnableCallback)(uint32_t is_enabled, void *subscriber, uint32_t domain, uint32_t id);
    int (*SetThreadIdType)(uint32_t type);
    int (*GetContextId)(void *context, uint32_t *id);
    int (*GetDeviceId)(void *context, uint32_t *id);
    int (*GetStreamIdEx)(void *context, void *stream, uint8_t is_per_thread, uint32_t *id);
    int (*GetGraphNodeId)(void *node, uint64_t *id);
    int (*ActivitySetAttribute)(uint32_t attribute, size_t *size, void *value);
    int (*ActivityRegisterCallbacks)(cupti_buffer_request *request, cupti_buffer_return *give_back);
    int (*ActivityEnable)(uint32_t kind);
    int (*ActivityEnableAndDump)(uint32_t kind);
    int (*ActivityDisable)(uint32_t kind);
    int (*ActivityFlushAll)(uint32_t flush);
    int (*ActivityGetNextRecord)(uint8_t *buffer, size_t filled, void **record);
    int (*ActivityGetNumDroppedRecords)(void *context, uint32_t stream, size_t *count);
    // The agent does without these. Most are only called for a guest.
    int (*EnableDomain)(uint32_t is_enabled, void *subscriber, uint32_t domain);
    int (*EnableAllDomains)(uint32_t is_enabled, void *subscriber);
    int (*Finalize)(void);
    int (*Subscribe_v2)(void **subscriber, cupti_callback *callback, void *user, void *parameters);
    int (*ProfilerInitialize)(void *parameters);
    int (*PCSamplingEnable)(void *parameters);
    int (*ActivityEnableHWTrace)(uint8_t is_enabled);
    int (*ActivityRegisterTimestampCallback)(cupti_clock *clock);
    int (*ActivityEnableContext)(void *context, uint32_t kind);
    int (*ActivityDisableContext)(void *context, uint32_t kind);
    int (*ActivityEnableRuntimeApi)(uint32_t id, uint8_t is_enabled);
    int (*ActivityEnableDriverApi)(uint32_t id, uint8_t is_enabled);
};

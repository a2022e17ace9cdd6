#include "import/occupancy.h"

#include "model/builder.h"

#include <sys/param.h>

enum { WARP_THREADS = 32, REGISTER_GRANULE = 256, MAX_BLOCK_THREADS = 1024 };

// 0 is unknown.
struct multiprocessor_limits {
    int64_t count, compute_major, compute_minor;
    int64_t threads, registers, shared_memory_bytes; // Of each.
};

// By compute capability. The tests hold these against NVIDIA's cuda_occupancy.h.
static const struct architecture {
    uint8_t major, minor, max_blocks, register_banks;
} architectures[] = {
    {5, 0, 32, 4},  {5, 2, 32, 4},  {5, 3, 32, 4},  {6, 0, 32, 2},  {6, 1, 32, 4},
    {6, 2, 32, 4},  {7, 0, 32, 4},  {7, 2, 32, 4},  {7, 5, 16, 4},  {8, 0, 32, 4},
    {8, 6, 16, 4},  {8, 7, 16, 4},  {8, 9, 24, 4},  {9, 0, 32, 4},  {10, 0, 32, 4},
    {10, 1, 24, 4}, {10, 3, 32, 4}, {11, 0, 24, 4}, {12, 0, 24, 4}, {12, 1, 24, 4},
};

static const struct architecture *find_architecture(const struct multiprocessor_limits *limits)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].major == limits->compute_major &&
            architectures[i].minor == limits->compute_minor)
            return &architectures[i];
    return NULL;
}

static double volume(const uint32_t sides[3])
{
    return (double)sides[0] * sides[1] * sides[2];
}

// From Ampere on, the driver takes a kilobyte of each block's for itself.
static int64_t allocated_shared_bytes(const struct architecture *architecture, int64_t bytes)
{
    return architecture->major >= 8 ? roundup(bytes + 1024, 128) : roundup(bytes, 256);
}

// The blocks that one multiprocessor can hold at once; 0 if that is unknown.
static int64_t count_resident_blocks(const struct multiprocessor_limits *limits,
                                     const struct kernel_shape *shape)
{
    const struct architecture *architecture = find_architecture(limits);
    double threads = volume(shape->block);
    if (!architecture || threads < 1 || threads > MAX_BLOCK_THREADS || !shape->registers_per_thread)
        return 0;
    int64_t warps = howmany((int64_t)threads, WARP_THREADS), banks = architecture->register_banks;
    int64_t warp_registers =
        roundup((int64_t)shape->registers_per_thread * WARP_THREADS, REGISTER_GRANULE);
    int64_t shared_bytes = allocated_shared_bytes(architecture, shape->shared_memory_bytes);
    int64_t blocks = MIN(architecture->max_blocks, limits->threads / WARP_THREADS / warps);
    blocks = MIN(blocks, limits->registers / banks / warp_registers * banks / warps);
    return shared_bytes ? MIN(blocks, limits->shared_memory_bytes / shared_bytes) : blocks;
}

static int64_t read_property(const struct trace *trace, const struct device *device,
                             const char *name)
{
    struct argument_list list = trace_arguments(trace, device->properties);
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].type == VALUE_INTEGER &&
            !strcmp(trace_text(trace, list.items[i].name), name))
            return MAX(list.items[i].integer, 0);
    return 0;
}

static struct multiprocessor_limits read_limits(const struct trace *trace,
                                                const struct device *device)
{
    return (struct multiprocessor_limits){
        device->multiprocessors,
        read_property(trace, device, "computeMajor"),
        read_property(trace, device, "computeMinor"),
        device->max_threads_per_multiprocessor,
        read_property(trace, device, "regsPerMultiprocessor"),
        read_property(trace, device, "sharedMemPerMultiprocessor"),
    };
}

// A grid too small to fill the device counts as such.
static shape_id complete_shape(struct trace *trace, const struct multiprocessor_limits *limits,
                               struct kernel_shape shape)
{
    double blocks = volume(shape.grid) / (double)limits->count, threads = volume(shape.block);
    double resident = (double)count_resident_blocks(limits, &shape);
    shape.warps_per_multiprocessor = blocks * threads / WARP_THREADS;
    if (resident > 0)
        shape.occupancy = MIN(blocks, resident) * threads / (double)limits->threads;
    return trace_add_shape(trace, &shape);
}

void occupancy_estimate(struct trace *trace)
{
    AUTO_FREE struct multiprocessor_limits *limits =
        memory_new(trace->devices.count, sizeof *limits);
    SCOPED(map) completed = MAP_OF(uint32_t[2], shape_id);
    for (size_t device = 0; device < trace->devices.count; device++)
        limits[device] = read_limits(trace, &trace->devices.items[device]);
    VECTOR_EACH (operation, &trace->operations) {
        uint32_t device = trace->streams.items[operation->stream].device;
        const struct multiprocessor_limits *own = &limits[device];
        if (!operation->shape || !own->count || !own->compute_major)
            continue;
        shape_id *shape = map_ensure(&completed, (uint32_t[2]){device, operation->shape});
        if (!*shape)
            *shape = complete_shape(trace, own, *trace_shape(trace, operation->shape));
        operation->shape = *shape;
    }
}

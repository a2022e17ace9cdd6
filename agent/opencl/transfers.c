// transfers.c: the calls that copy, fill, map and migrate memory. Operations are named as PyTorch
// names CUDA's, which other tools recognise.
#include "opencl/command.h"

// The body of such a call. `details` are more fields of the command, in parentheses; the rest are
// the driver's arguments between the queue and the wait list.
#define TRANSFER(function, role, name, details, ...)                                        \
    struct command command = {#function, queue, COMMAND_WAITS, role, name, UNWRAP details}; \
    return command_end(&command, driver.function(queue, __VA_ARGS__, COMMAND_BEGIN(&command)))
#define UNWRAP(...) __VA_ARGS__

// The layout of one side of a rectangular copy.
#define PITCHES(side) size_t side##_row_pitch, size_t side##_slice_pitch
#define PASS_PITCHES(side) side##_row_pitch, side##_slice_pitch

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t size, void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueReadBuffer, COMMAND_COPY, "Memcpy DtoH (buffer)", (blocks, size), buffer,
             blocks, offset, size, host);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, const void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueWriteBuffer, COMMAND_COPY, "Memcpy HtoD (buffer)", (blocks, size), buffer,
             blocks, offset, size, host);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueCopyBuffer, COMMAND_COPY, "Memcpy DtoD (buffer)", (.bytes = size), from, to,
             from_offset, to_offset, size);
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                             const size_t *origin, const size_t *host_origin, const size_t *region,
                             PITCHES(buffer), PITCHES(host), void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueReadBufferRect, COMMAND_COPY, "Memcpy DtoH (rectangle)",
             (blocks, .region = region), buffer, blocks, origin, host_origin, region,
             PASS_PITCHES(buffer), PASS_PITCHES(host), host);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                              const size_t *origin, const size_t *host_origin, const size_t *region,
                              PITCHES(buffer), PITCHES(host), const void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueWriteBufferRect, COMMAND_COPY, "Memcpy HtoD (rectangle)",
             (blocks, .region = region), buffer, blocks, origin, host_origin, region,
             PASS_PITCHES(buffer), PASS_PITCHES(host), host);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to,
                             const size_t *from_origin, const size_t *to_origin,
                             const size_t *region, PITCHES(from), PITCHES(to), WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueCopyBufferRect, COMMAND_COPY, "Memcpy DtoD (rectangle)", (.region = region),
             from, to, from_origin, to_origin, region, PASS_PITCHES(from), PASS_PITCHES(to));
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueFillBuffer, COMMAND_SET, "Memset (buffer)", (.bytes = size), buffer, pattern,
             pattern_size, offset, size);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                         const size_t *region, PITCHES(host), void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueReadImage, COMMAND_COPY, "Memcpy DtoH (image)",
             (blocks, .region = region, image), image, blocks, origin, region, PASS_PITCHES(host),
             host);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocks,
                          const size_t *origin, const size_t *region, PITCHES(host),
                          const void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueWriteImage, COMMAND_COPY, "Memcpy HtoD (image)",
             (blocks, .region = region, image), image, blocks, origin, region, PASS_PITCHES(host),
             host);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueCopyImage, COMMAND_COPY, "Memcpy DtoD (image)", (.region = region, from),
             from, to, from_origin, to_origin, region);
}

static cl_int copy_from_image(cl_command_queue queue, cl_mem image, cl_mem buffer,
                              const size_t *origin, const size_t *region, size_t offset,
                              WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueCopyImageToBuffer, COMMAND_COPY, "Memcpy DtoD (image to buffer)",
             (.region = region, image), image, buffer, origin, region, offset);
}

static cl_int copy_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                            const size_t *origin, const size_t *region, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueCopyBufferToImage, COMMAND_COPY, "Memcpy DtoD (buffer to image)",
             (.region = region, image), buffer, image, offset, origin, region);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t origin[3], const size_t region[3], WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueFillImage, COMMAND_SET, "Memset (image)", (.region = region, image), image,
             colour, origin, region);
}

static void *end_map(struct command *command, void *host, cl_int status, cl_int *given_status)
{
    if (given_status)
        *given_status = status;
    command_end(command, status);
    return host;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                        size_t offset, size_t size, WAIT_PARAMETERS, cl_int *given_status)
{
    struct command command = {"clEnqueueMapBuffer", queue,  COMMAND_WAITS, COMMAND_COPY,
                              "Map (buffer)",       blocks, size};
    cl_int status = CL_SUCCESS;
    void *host = driver.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size,
                                           COMMAND_BEGIN(&command), &status);
    return end_map(&command, host, status, given_status);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row_pitch,
                       size_t *slice_pitch, WAIT_PARAMETERS, cl_int *given_status)
{
    struct command command = {"clEnqueueMapImage", queue,  COMMAND_WAITS,    COMMAND_COPY,
                              "Map (image)",       blocks, .region = region, image};
    cl_int status = CL_SUCCESS;
    void *host = driver.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row_pitch,
                                          slice_pitch, COMMAND_BEGIN(&command), &status);
    return end_map(&command, host, status, given_status);
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *host, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueUnmapMemObject, COMMAND_COPY, "Unmap", (), memory, host);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *memories,
                      cl_mem_migration_flags flags, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueMigrateMemObjects, COMMAND_COPY, "Migrate", (), count, memories, flags);
}

static cl_int copy_shared(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
                          size_t size, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueSVMMemcpy, COMMAND_COPY, "Memcpy (SVM)", (blocks, size), blocks, to, from,
             size);
}

static cl_int fill_shared(cl_command_queue queue, void *memory, const void *pattern,
                          size_t pattern_size, size_t size, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueSVMMemFill, COMMAND_SET, "Memset (SVM)", (.bytes = size), memory, pattern,
             pattern_size, size);
}

static cl_int map_shared(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *memory,
                         size_t size, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueSVMMap, COMMAND_COPY, "Map (SVM)", (blocks, size), blocks, flags, memory,
             size);
}

static cl_int unmap_shared(cl_command_queue queue, void *memory, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueSVMUnmap, COMMAND_COPY, "Unmap (SVM)", (), memory);
}

static cl_int migrate_shared(cl_command_queue queue, cl_uint count, const void **memories,
                             const size_t *sizes, cl_mem_migration_flags flags, WAIT_PARAMETERS)
{
    TRANSFER(clEnqueueSVMMigrateMem, COMMAND_COPY, "Migrate (SVM)", (), count, memories, sizes,
             flags);
}

void transfers_install(cl_icd_dispatch *layer)
{
    layer->clEnqueueReadBuffer = read_buffer;
    layer->clEnqueueWriteBuffer = write_buffer;
    layer->clEnqueueCopyBuffer = copy_buffer;
    layer->clEnqueueReadBufferRect = read_rectangle;
    layer->clEnqueueWriteBufferRect = write_rectangle;
    layer->clEnqueueCopyBufferRect = copy_rectangle;
    layer->clEnqueueFillBuffer = fill_buffer;
    layer->clEnqueueReadImage = read_image;
    layer->clEnqueueWriteImage = write_image;
    layer->clEnqueueCopyImage = copy_image;
    layer->clEnqueueCopyImageToBuffer = copy_from_image;
    layer->clEnqueueCopyBufferToImage = copy_to_image;
    layer->clEnqueueFillImage = fill_image;
    layer->clEnqueueMapBuffer = map_buffer;
    layer->clEnqueueMapImage = map_image;
    layer->clEnqueueUnmapMemObject = unmap;
    layer->clEnqueueMigrateMemObjects = migrate;
    layer->clEnqueueSVMMemcpy = copy_shared;
    layer->clEnqueueSVMMemFill = fill_shared;
    layer->clEnqueueSVMMap = map_shared;
    layer->clEnqueueSVMUnmap = unmap_shared;
    layer->clEnqueueSVMMigrateMem = migrate_shared;
}

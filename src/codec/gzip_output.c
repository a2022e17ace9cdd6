#include "codec/gzip_output.h"

#include "base/memory.h"

#include <isa-l/igzip_lib.h>

enum { PIECE_BYTES = 64 << 10 };

struct gzip_output {
    FILE *file;
    struct isal_zstream deflater;
    uint8_t level_space[ISAL_DEF_LVL2_DEFAULT];
    uint8_t compressed[PIECE_BYTES];
};

static bool deflate_all(struct gzip_output *gzip)
{
    struct isal_zstream *deflater = &gzip->deflater;
    while (deflater->avail_in ||
           (deflater->end_of_stream && deflater->internal_state.state != ZSTATE_END)) {
        deflater->next_out = gzip->compressed;
        deflater->avail_out = sizeof gzip->compressed;
        if (isal_deflate(deflater) != COMP_OK)
            return false;
        size_t size = sizeof gzip->compressed - deflater->avail_out;
        if (fwrite(gzip->compressed, 1, size, gzip->file) != size)
            return false;
    }
    return true;
}

static ssize_t write_compressed(void *cookie, const char *bytes, size_t size)
{
    struct gzip_output *gzip = cookie;
    for (size_t done = 0; done < size; done += PIECE_BYTES) {
        gzip->deflater.next_in = (uint8_t *)bytes + done;
        gzip->deflater.avail_in = (uint32_t)(size - done < PIECE_BYTES ? size - done : PIECE_BYTES);
        if (!deflate_all(gzip))
            return 0;
    }
    return (ssize_t)size;
}

static int close_compressed(void *cookie)
{
    AUTO_FREE struct gzip_output *gzip = cookie;
    gzip->deflater.avail_in = 0;
    gzip->deflater.end_of_stream = 1;
    bool is_whole = deflate_all(gzip);
    return fclose(gzip->file) || !is_whole ? EOF : 0;
}

struct error *gzip_output_begin(struct outfile *out)
{
    struct gzip_output *gzip = memory_new(1, sizeof *gzip);
    gzip->file = out->stream;
    isal_deflate_init(&gzip->deflater);
    gzip->deflater.gzip_flag = IGZIP_GZIP;
    gzip->deflater.level = 2;
    gzip->deflater.level_buf = gzip->level_space;
    gzip->deflater.level_buf_size = sizeof gzip->level_space;
    FILE *stream = fopencookie(
        gzip, "w", (cookie_io_functions_t){.write = write_compressed, .close = close_compressed});
    if (!stream) {
        free(gzip);
        return error_system("cannot compress");
    }
    out->stream = stream;
    return NULL;
}

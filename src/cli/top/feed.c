#include "cli/top/feed.h"

#include "import/import.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static struct error *open_memory(int *descriptor, char **path)
{
    *descriptor = memfd_create("lanewise-top", MFD_CLOEXEC);
    *path = memory_format("/proc/self/fd/%d", *descriptor);
    return *descriptor < 0 ? error_system("cannot make room for the recording") : NULL;
}

struct error *feed_init(struct feed *feed, int64_t window_ns)
{
    *feed = (struct feed){.offset = RECORDING_HEADER_BYTES};
    recording_window_init(&feed->window, window_ns);
    return open_memory(&feed->descriptor, &feed->path);
}

void feed_deinit(struct feed *feed)
{
    if (feed->path)
        descriptor_close(&feed->descriptor);
    memory_release(&feed->path);
    recording_window_deinit(&feed->window);
}

struct error *feed_advance(struct feed *feed)
{
    off_t end = lseek(feed->descriptor, 0, SEEK_END), start = feed->offset;
    if (end <= start)
        return NULL;
    AUTO_FREE uint8_t *bytes = memory_new((size_t)(end - start), 1);
    ssize_t size = pread(feed->descriptor, bytes, (size_t)(end - start), start);
    if (size < 0)
        return error_system("cannot follow the recording");
    SCOPED(chunk_scan) scan = {0};
    TRY(chunk_scan_init(&scan, bytes, (size_t)size));
    for (struct cursor contents; chunk_scan_next(&scan, &contents);) {
        recording_window_add(&feed->window, contents);
        feed->offset = start + (off_t)scan.offset;
    }
    fallocate(feed->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, feed->offset);
    return NULL;
}

struct error *feed_read(struct feed *feed, struct trace *trace)
{
    AUTO_CLOSE int descriptor = -1;
    AUTO_FREE char *path = NULL;
    SCOPED(writer) writer = {0};
    TRY(open_memory(&descriptor, &path));
    TRY(writer_init(&writer, path));
    recording_window_write(&feed->window, &writer);
    TRY(writer_failure(&writer));
    return import_file(path, &(struct import_options){0}, trace);
}

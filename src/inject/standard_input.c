#include "inject/standard_input.h"

#include "base/file.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

// A pipe that was only inherited may never speak, nor close.
enum { FIRST_BYTE_WAIT_MS = 2000, READ_BYTES = 64 << 10 };

static bool is_readable_within(int wait_ms)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, wait_ms) > 0;
}

static struct error *copy_to_end(const struct bench *bench, const struct scratch_file *copy)
{
    char bytes[READ_BYTES];
    while (bench->may_go_on(bench->context)) {
        if (!is_readable_within(PULSE_PERIOD_MS))
            continue;
        ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
        if (size <= 0)
            return size ? error_system("cannot read standard input") : NULL;
        if (!file_write_all(copy->descriptor, bytes, (size_t)size))
            return error_system("cannot keep standard input in %s", copy->path);
    }
    return error_new("interrupted while reading standard input");
}

struct error *standard_input_prepare(struct bench *bench, struct scratch_file *copy,
                                     const char **note)
{
    struct stat status;
    bench->input_path = "/dev/null";
    if (fstat(STDIN_FILENO, &status) || S_ISCHR(status.st_mode))
        return NULL;
    if (!is_readable_within(FIRST_BYTE_WAIT_MS)) {
        *note = "standard input gave nothing for 2 s, so the program gets none; to give it some, "
                "redirect it from a file";
        return NULL;
    }
    TRY(scratch_file_init(copy));
    bench->input_path = copy->path;
    return copy_to_end(bench, copy);
}

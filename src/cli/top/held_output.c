#include "cli/top/held_output.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { BLOCK_BYTES = 8 << 10 };

struct error *held_output_init(struct held_output *held)
{
    *held = (struct held_output){0};
    TRY(scratch_file_init(&held->file));
    AUTO_CLOSE int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int output = open(held->file.path, O_WRONLY | O_APPEND | O_CLOEXEC);
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        if (!isatty(number))
            continue;
        int original = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        held->originals[number] = MAX(original, 0);
        if (original < 0 || dup2(number == STDIN_FILENO ? input : output, number) < 0)
            return error_system("cannot set the program's output aside");
    }
    return NULL;
}

void held_output_deinit(struct held_output *held)
{
    held_output_pass_on(held);
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        if (!held->originals[number])
            continue;
        dup2(held->originals[number], number);
        close(held->originals[number]);
    }
    scratch_file_deinit(&held->file);
    *held = (struct held_output){0};
}

// Leaves out colours and other control sequences.
static void append_plain_line(struct buffer *out, const char *at, const char *end)
{
    size_t start = out->size;
    for (; at < end; at++) {
        if (*at == '\r' && at + 1 < end) {
            out->size = start;
        } else if (*at == '\033' && at + 1 < end && at[1] == '[') {
            for (at += 2; at < end - 1 && *at < '@';)
                at++;
        } else {
            buffer_append_byte(out, (uint8_t)*at < ' ' ? ' ' : (uint8_t)*at);
        }
    }
    buffer_append_byte(out, '\n');
}

void held_output_tail(const struct held_output *held, size_t line_count, struct buffer *out)
{
    char block[BLOCK_BYTES];
    off_t size = held->file.path && line_count ? lseek(held->file.descriptor, 0, SEEK_END) : 0;
    ssize_t length =
        size > 0 ? pread(held->file.descriptor, block, sizeof block, MAX(size - BLOCK_BYTES, 0))
                 : 0;
    if (length <= 0)
        return;
    const char *end = block + length - (block[length - 1] == '\n'), *at = end;
    while (at > block && (at[-1] != '\n' || --line_count))
        at--;
    for (const char *line_end; at < end; at = line_end + 1) {
        line_end = memchr(at, '\n', (size_t)(end - at));
        line_end = line_end ? line_end : end;
        append_plain_line(out, at, line_end);
    }
}

void held_output_pass_on(struct held_output *held)
{
    char block[BLOCK_BYTES];
    int terminal = held->originals[STDOUT_FILENO];
    off_t end = held->file.path && terminal ? lseek(held->file.descriptor, 0, SEEK_END) : 0;
    while (held->passed_bytes < end) {
        ssize_t size = pread(held->file.descriptor, block, sizeof block, held->passed_bytes);
        if (size <= 0 || !file_write_all(terminal, block, (size_t)size))
            return;
        held->passed_bytes += size;
    }
}

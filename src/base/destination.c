#include "base/destination.h"

#include "base/memory.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

// These are links, and may lead to a regular file that a shell has opened.
static bool names_descriptor(const char *path)
{
    static const char *const patterns[] = {"/dev/fd/*",  "/proc/*/fd/*", "/proc/*/task/*/fd/*",
                                           "/dev/stdin", "/dev/stdout",  "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path, FNM_PATHNAME))
            return true;
    return false;
}

bool destination_is_in_place(const char *path)
{
    struct stat existing;
    return names_descriptor(path) || (!stat(path, &existing) && !S_ISREG(existing.st_mode));
}

int destination_open_in_place(const char *path)
{
    return open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
}

struct error *destination_refuse_foreign(const char *path, struct file_kind kind)
{
    struct stat existing;
    if (kind.has_usual_name || lstat(path, &existing) || !S_ISREG(existing.st_mode) ||
        !existing.st_size || kind.recognizes(path))
        return NULL;
    return error_usage("-o would replace %s, which is not %s; choose another name", path,
                       kind.name);
}

char *destination_temporary_path(const char *path)
{
    return memory_format("%s.%d.partial", path, getpid());
}

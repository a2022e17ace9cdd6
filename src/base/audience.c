#include "base/audience.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { OWNER_BITS = 0600, GROUP_BITS = 0060, OTHER_BITS = 0006 };

// With such a list, the group's bits are for whoever it names rather than for the file's group.
static bool has_access_list(const char *path)
{
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

static bool is_one_group(struct audience audience)
{
    return audience.mode && !(audience.mode & OTHER_BITS);
}

struct audience audience_of_path(const char *path)
{
    struct stat status;
    path = strcmp(path, "-") ? path : "/proc/self/fd/0";
    if (stat(path, &status))
        return (struct audience){0};
    mode_t bits = S_ISDIR(status.st_mode) ? status.st_mode << 2 : status.st_mode; // Search as read.
    if (!(bits & S_IRGRP))
        return (struct audience){0};
    if (bits & S_IROTH)
        return AUDIENCE_EVERYONE;
    return (struct audience){.mode = has_access_list(path) ? 0 : GROUP_BITS,
                             .group = status.st_gid};
}

void audience_narrow(struct audience *audience, struct audience other)
{
    if (is_one_group(other) && is_one_group(*audience) && other.group != audience->group)
        other.mode = 0;
    if (is_one_group(other))
        audience->group = other.group;
    audience->mode &= other.mode;
}

static int create(const char *path, mode_t shared_bits)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_BITS | shared_bits);
}

// The folder decides a new file's group. If that is the wrong one, a member may have opened the
// empty file already, so it is given up rather than changed.
int audience_create_file(struct audience audience, const char *path)
{
    struct stat status;
    int descriptor = create(path, audience.mode);
    if (descriptor < 0 || !is_one_group(audience) ||
        (!fstat(descriptor, &status) && status.st_gid == audience.group && !has_access_list(path)))
        return descriptor;
    close(descriptor);
    unlink(path);
    return create(path, 0);
}

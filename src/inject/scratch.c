#include "inject/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_OPEN_FOLDERS = 16 };

static struct error *open_streams(struct scratch *scratch, const char *input_path)
{
    const char *paths[] = {input_path, scratch->stdout_path, scratch->stderr_path};
    int *descriptors = scratch->isolation.descriptors;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        descriptors[i] = open(paths[i], (i ? O_WRONLY | O_CREAT : O_RDONLY) | O_CLOEXEC, 0600);
        if (descriptors[i] < 0)
            return error_system("cannot open %s", paths[i]);
    }
    return NULL;
}

const char *scratch_parent(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

char *scratch_make_folder(const char *parent)
{
    AUTO_FREE char *pattern = memory_format("%s/lanewise-run-XXXXXX", parent);
    return mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
}

struct error *scratch_init(struct scratch *scratch, const struct mirror *mirror,
                           const char *input_path)
{
    const char *parent = scratch_parent();
    *scratch = (struct scratch){.isolation = {.descriptors = {-1, -1, -1}, 3}};
    scratch->top = scratch_make_folder(parent);
    if (!scratch->top)
        return error_system("cannot make a folder in %s (TMPDIR chooses another place)", parent);
    scratch->files = memory_format("%s/files", scratch->top);
    scratch->stdout_path = memory_format("%s/stdout", scratch->top);
    scratch->stderr_path = memory_format("%s/stderr", scratch->top);
    TRY(mirror_build(mirror, scratch->files, &scratch->current));
    scratch->isolation.folder = scratch->current;
    return open_streams(scratch, input_path);
}

struct error *scratch_redirect_temporary(struct scratch *scratch)
{
    AUTO_FREE char *folder = memory_format("%s/tmp", scratch->top);
    scratch->isolation.variable = memory_format("TMPDIR=%s", folder);
    return mkdir(folder, S_IRWXU) ? error_system("cannot create %s", folder) : NULL;
}

// An overlay leaves a folder that even its owner may not read.
static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    if (type == FTW_DNR && place->level && !chmod(path, S_IRWXU))
        scratch_remove_folder(path);
    else
        remove(path);
    return 0;
}

void scratch_remove_folder(const char *path)
{
    nftw(path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void scratch_deinit(struct scratch *scratch)
{
    if (!scratch->top)
        return;
    for (size_t i = 0; i < scratch->isolation.descriptor_count; i++)
        descriptor_close(&scratch->isolation.descriptors[i]);
    scratch_remove_folder(scratch->top);
    memory_release(&scratch->isolation.variable);
    memory_release(&scratch->top);
    memory_release(&scratch->files);
    memory_release(&scratch->current);
    memory_release(&scratch->stdout_path);
    memory_release(&scratch->stderr_path);
}

int64_t scratch_output_bytes(const struct scratch *scratch)
{
    int64_t total = 0;
    struct stat status;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        total += fstat(scratch->isolation.descriptors[stream], &status) ? 0 : status.st_size;
    return total;
}

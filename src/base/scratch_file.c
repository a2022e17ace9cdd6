#include "base/scratch_file.h"

#include "base/memory.h"

#include <fcntl.h>
#include <unistd.h>

struct error *scratch_file_init(struct scratch_file *file)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    file->path = memory_format("%s/lanewise-XXXXXX", folder);
    file->descriptor = mkostemp(file->path, O_CLOEXEC);
    if (file->descriptor >= 0)
        return NULL;
    memory_release(&file->path);
    return error_system("cannot make a temporary file in %s (TMPDIR names another folder)", folder);
}

void scratch_file_deinit(struct scratch_file *file)
{
    if (!file->path)
        return;
    unlink(file->path);
    descriptor_close(&file->descriptor);
    memory_release(&file->path);
}

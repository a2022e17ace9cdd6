#include "base/outfile.h"

#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// An earlier file that its owner has made private stays so.
static int create_temporary(struct outfile *out, struct audience audience)
{
    struct stat earlier;
    if (!lstat(out->path, &earlier) && S_ISREG(earlier.st_mode))
        audience_narrow(&audience, audience_of_path(out->path));
    out->temporary_path = destination_temporary_path(out->path);
    int descriptor = audience_create_file(audience, out->temporary_path);
    if (descriptor < 0)
        memory_release(&out->temporary_path);
    return descriptor;
}

struct error *outfile_init(struct outfile *out, const char *path, struct file_kind kind,
                           struct audience audience)
{
    bool is_standard_output = !strcmp(path, "-");
    *out =
        (struct outfile){.path = memory_copy_text(is_standard_output ? "standard output" : path)};
    int descriptor;
    if (is_standard_output) {
        descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (destination_is_in_place(path)) {
        descriptor = destination_open_in_place(path);
    } else {
        TRY(destination_refuse_foreign(path, kind));
        descriptor = create_temporary(out, audience);
    }
    out->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    return out->stream ? NULL : error_system("cannot write %s", path);
}

struct error *outfile_commit(struct outfile *out)
{
    bool failed = fflush(out->stream) || ferror(out->stream);
    failed |= fclose(out->stream) != 0;
    out->stream = NULL;
    if (failed || (out->temporary_path && rename(out->temporary_path, out->path)))
        return error_system("cannot write %s", out->path);
    memory_release(&out->temporary_path);
    return NULL;
}

void outfile_deinit(struct outfile *out)
{
    if (out->stream)
        fclose(out->stream);
    if (out->temporary_path)
        unlink(out->temporary_path);
    free(out->temporary_path);
    free(out->path);
    *out = (struct outfile){0};
}

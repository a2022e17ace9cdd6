#include "inject/real_writes.h"

#include "base/text.h"

#include <sys/param.h>
#include <sys/stat.h>

enum { MAX_TOLD_FILES = 3 };

// Python does without the files that it compiles. A shared file that is gone was only temporary.
static struct error *judge_write(const struct run *run, const char *path, struct writer *writer,
                                 size_t *shared_count)
{
    enum fence_verdict verdict = fence_judge(&run->bench->fence, path);
    struct stat status;
    if (mirror_path_is_within(path, run->scratch.top) || strstr(path, "/__pycache__"))
        return NULL;
    if (verdict == FENCE_TOLERATES && !stat(path, &status) && S_ISREG(status.st_mode) &&
        ++*shared_count <= MAX_TOLD_FILES)
        writer_remark(writer, "every trial writes the same real file %s", path);
    if (verdict != FENCE_FORBIDS)
        return NULL;
    bool is_folder = !stat(path, &status) && S_ISDIR(status.st_mode); // As for `tmpfile`.
    int place_length =
        is_folder ? (int)strlen(path) : MAX((int)(text_base_name(path) - path) - 1, 1);
    return error_new("the program writes %s, of which runs have no copy, so trials would corrupt "
                     "it; have it write a new file by a relative path, or allow that with "
                     "--writable %.*s",
                     path, place_length, path);
}

static void remark_on_system(const struct run *run, struct writer *writer)
{
    if (!run->bench->fence.is_enforced)
        writer_remark(writer, "this system has no Landlock (Linux 5.19), so a trial can change "
                              "real files, by an absolute path or through a link");
    else if (!run->writes.has_watched)
        writer_remark(writer, "this system does not show which files the program writes; any "
                              "outside its own folder were refused, unless --writable");
}

struct error *real_writes_judge(struct run *run, struct writer *writer)
{
    size_t shared_count = 0;
    bool was_watched = run->writes.is_running && run->stepper.pid;
    stepper_deinit(&run->stepper);
    write_watch_stop(&run->writes);
    if (was_watched)
        remark_on_system(run, writer);
    VECTOR_EACH (path, &run->writes.paths.strings)
        TRY(judge_write(run, path->text, writer, &shared_count));
    return NULL;
}

#include "inject/run.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

enum { READ_BYTES = 64 << 10, LAST_WORDS_BYTES = 200 };

static enum pulse_order beat(void *context)
{
    struct run *run = context;
    pid_t pid = run->check_pid ? run->check_pid : run->stepper.pid;
    run->is_cancelled = !run->bench->may_go_on(run->bench->context);
    if (pid)
        watchdog_measure(&run->watchdog, pid, scratch_output_bytes(&run->scratch));
    return run->is_cancelled || run->watchdog.complaint ? PULSE_ABANDON : PULSE_GO_ON;
}

static _Noreturn void give_up_unconfined(const struct run *run)
{
    static const char words[] = "lanewise could not confine this run\n";
    file_write_all(run->scratch.isolation.descriptors[STDERR_FILENO], words, sizeof words - 1);
    _exit(EXIT_FAILURE);
}

static void confine(void *context)
{
    const struct run *run = context;
    if (!fence_enter(&run->bench->fence, run->scratch.top))
        give_up_unconfined(run);
    if (run->writes.is_running)
        write_watch_enter(&run->writes);
}

// Where no overlay takes the place of the temporary folder, a program may still heed TMPDIR.
static struct error *prepare_temporary(struct scratch *scratch, const struct fence *fence)
{
    TRY(overlays_prepare(&fence->overlays, scratch->top));
    AUTO_FREE char *parent = realpath(scratch_parent(), NULL);
    return parent && fence_judge(fence, parent) >= FENCE_COPIES
               ? NULL
               : scratch_redirect_temporary(scratch);
}

struct error *run_init(struct run *run, const struct bench *bench, struct start_finder *finder,
                       struct capture *capture)
{
    *run = (struct run){bench};
    TRY(scratch_init(&run->scratch, &bench->mirror, bench->input_path));
    TRY(prepare_temporary(&run->scratch, &bench->fence));
    run->scratch.isolation.confine = confine;
    run->scratch.isolation.context = run;
    watchdog_restart(&run->watchdog, 0, (struct expense){0});
    pulse_init(&run->pulse, beat, run);
    run->stepper = (struct stepper){&bench->request->target,
                                    &run->scratch.isolation,
                                    bench->signal_mask,
                                    &run->pulse,
                                    finder,
                                    capture};
    return NULL;
}

void run_deinit(struct run *run)
{
    stepper_deinit(&run->stepper);
    write_watch_deinit(&run->writes);
    pulse_deinit(&run->pulse);
    scratch_deinit(&run->scratch);
}

static uint64_t digest_file(const char *path)
{
    struct stat status;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) || !S_ISREG(status.st_mode))
        return 0;
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    char bytes[READ_BYTES];
    for (ssize_t size; (size = read(file, bytes, sizeof bytes)) > 0;)
        XXH64_update(&state, bytes, (size_t)size);
    return XXH64_digest(&state) | 1;
}

// The caller frees it.
static char *find_compared(const struct run *run, size_t index)
{
    const struct fence *fence = &run->bench->fence;
    const struct fence_compared *compared = &fence->compared.items[index];
    if (!compared->path)
        return memory_format("%s/%s", run->scratch.current, run->bench->request->compared[index]);
    return compared->is_copied
               ? overlays_find_copy(&fence->overlays, run->scratch.top, compared->path)
               : memory_copy_text(compared->path);
}

void run_digest_outputs(const struct run *run, digest_list *digests)
{
    const struct inject_request *request = run->bench->request;
    VECTOR_PUSH(digests, digest_file(run->scratch.stdout_path));
    for (size_t i = 0; i < request->compared_count; i++) {
        AUTO_FREE char *path = find_compared(run, i);
        VECTOR_PUSH(digests, digest_file(path));
    }
}

static void enter_overlays(void *context)
{
    const struct run *run = context;
    if (!overlays_enter(&run->bench->fence.overlays, run->scratch.top, OVERLAY_FOR_CHECK))
        give_up_unconfined(run);
}

// It gets the run's temporary folders only if there is something to see, as its own writes are
// then lost with them.
struct error *run_check(struct run *run, struct expense limit, bool *has_passed)
{
    const struct scratch *scratch = &run->scratch;
    AUTO_CLOSE int output = open(scratch->stdout_path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *variable = memory_format("LANEWISE_STDOUT=%s", scratch->stdout_path);
    int errors = scratch->isolation.descriptors[STDERR_FILENO];
    struct spawn_plan plan = {(const char *[]){"/bin/sh", "-c", run->bench->request->check, NULL},
                              variable,
                              run->bench->signal_mask,
                              {.folder = scratch->current,
                               .descriptors = {output, errors, errors},
                               .descriptor_count = 3,
                               .context = run,
                               .variable = scratch->isolation.variable}};
    if (overlays_hold_files(&run->bench->fence.overlays, scratch->top))
        plan.place.confine = enter_overlays;
    watchdog_restart(&run->watchdog, 0, limit);
    TRY(spawn_start(&plan, &run->check_pid));
    struct program_end end = pulse_wait_for_end(&run->pulse, run->check_pid);
    spawn_kill_group(run->check_pid);
    *has_passed = end.has_ended && !end.signal && !end.exit_status;
    return NULL;
}

char *run_last_words(const struct run *run)
{
    char text[LAST_WORDS_BYTES + 1] = "";
    AUTO_CLOSE int file = open(run->scratch.stderr_path, O_RDONLY | O_CLOEXEC);
    off_t start = MAX(lseek(file, 0, SEEK_END) - LAST_WORDS_BYTES, 0);
    ssize_t size = pread(file, text, LAST_WORDS_BYTES, start);
    while (size > 0 && text[size - 1] == '\n')
        text[--size] = '\0';
    const char *line = strrchr(text, '\n');
    return memory_copy_text(line ? line + 1 : text);
}

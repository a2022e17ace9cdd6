#include "cli/recording.h"

#include "cli/console.h"
#include "import/import.h"

#include <sys/mman.h>

const char *const recording_sampler_names[] = {"auto", "perf", "ptrace", "off", NULL};

// Spaces part them too, as in -p "$(pidof nginx)".
static struct error *parse_pids(const char *text, pid_list *pids)
{
    static const char separators[] = ", \n";
    const char *at = text + strspn(text, separators);
    do {
        char *end;
        long pid = strtol(at, &end, 10);
        if (pid <= 0 || pid > INT32_MAX || (*end && !strchr(separators, *end)))
            return error_usage("-p takes process ids, such as 1234 or 1234,1240, not '%s'", text);
        VECTOR_PUSH(pids, (pid_t)pid);
        at = end + strspn(end, separators);
    } while (*at);
    return NULL;
}

struct error *recording_choose_target(const word_list *pid_words,
                                      const struct invocation *invocation, pid_list *pids,
                                      struct record_request *request)
{
    if (pid_words->count && invocation->operand_count)
        return error_usage("give either -p or a command to run, not both");
    if (!pid_words->count && !invocation->operand_count)
        return error_usage("give a command to run after --, or a process with -p");
    VECTOR_EACH (word, pid_words)
        TRY(parse_pids(*word, pids));
    request->command = invocation->operand_count ? invocation->operands : NULL;
    request->pids = pids->items;
    request->pid_count = pids->count;
    return NULL;
}

struct error *recording_take(const struct record_request *request,
                             const struct recorder_hooks *hooks, struct trace *trace)
{
    AUTO_CLOSE int memory = memfd_create("lanewise", MFD_CLOEXEC);
    if (memory < 0)
        return error_system("cannot make room for the recording");
    AUTO_FREE char *path = memory_format("/proc/self/fd/%d", memory);
    struct recorder_result result;
    struct error *error = recorder_run(request, path, hooks, &result);
    free(result.path);
    return error ? error : import_file(path, &(struct import_options){0}, trace);
}

void recording_announce(const char *message)
{
    console_say("%s", message);
}

#include "cli/console.h"
#include "cli/reading.h"
#include "cli/recording.h"

#include <sys/stat.h>

enum { STATUS_OWN_FAILURE = 125 };

struct settings {
    struct record_request request;
    const char *output;
    word_list pids, probes, tapsets, definitions, span_rules;
    bool is_quiet;
};

#define AT(field) offsetof(struct settings, field)

static const struct option_spec options[] = {
    {"output", 'o', OPTION_PATH, AT(output), "FILE",
     "Where to record; %r is the rank, %h the host and %p lanewise's pid. The default is "
     "lanewise.lw, and an earlier one is kept as .old"},
    {"pid", 'p', OPTION_LIST, AT(pids), "PID[,PID...]",
     "Attach to running processes and their descendants"},
    {"duration", 'd', OPTION_SECONDS, AT(request.duration_ns), "SECONDS",
     "Stop recording after this long. A launched program runs on to its end", .minimum = 0.001},
    {"delay", 0, OPTION_SECONDS, AT(request.delay_ns), "SECONDS",
     "Start recording only after this long"},
    {"rate", 'F', OPTION_REAL, AT(request.rate_hz), "HZ", "Samples a second (default 199)",
     .minimum = 0.1, .maximum = 20000},
    {"sampler", 0, OPTION_CHOICE, AT(request.sampler), "SAMPLER",
     "How to sample stacks. auto uses perf events, and ptrace where those are refused",
     .choices = recording_sampler_names},
    {"gpu", 0, OPTION_CHOICE, AT(request.gpu), "MODE",
     "Whether to record CUDA and OpenCL work. NVTX ranges are recorded either way",
     .choices = (const char *const[]){"auto", "off", NULL}},
    {"probe", 0, OPTION_LIST, AT(probes), "PATTERN",
     "Record static probes: provider:name or a tapset's alias, with globs. Repeatable"},
    {"probe-stacks", 0, OPTION_FLAG, AT(request.wants_probe_stacks), NULL,
     "Record a stack with every hit of a probe"},
    {"tapset", 0, OPTION_LIST, AT(tapsets), "FILE",
     "Name probes and their arguments from a SystemTap tapset. Repeatable"},
    {"define", 'D', OPTION_LIST, AT(definitions), "NAME=VALUE", "Fill @NAME@ in a .stp.in tapset"},
    {"span", 0, OPTION_LIST, AT(span_rules), "RULE",
     "Pair probes into spans: 'NAME: OPEN -> CLOSE [by ARG]'. Repeatable"},
    {"quiet", 'q', OPTION_FLAG, AT(is_quiet), NULL, "Do not print the summary"},
    {0},
};

static struct word_span span_of(const word_list *words)
{
    return (struct word_span){words->items, words->count};
}

static bool is_regular_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

// The recording is safe by now, so a failure to show it does not hide the program's status.
static void summarize(const char *path)
{
    struct error *error = is_regular_file(path) ? reading_summarize_recording(path) : NULL;
    if (error)
        console_say("%s", error->message);
    error_free(error);
}

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    struct record_request *request = &settings->request;
    AUTO_VECTOR pid_list pids = {0};
    TRY(recording_choose_target(&settings->pids, invocation, &pids, request));
    request->probes = span_of(&settings->probes);
    request->tapsets = span_of(&settings->tapsets);
    request->definitions = span_of(&settings->definitions);
    request->span_rules = span_of(&settings->span_rules);

    struct recorder_hooks hooks = {.announce = recording_announce};
    struct recorder_result result;
    struct error *error = recorder_run(request, settings->output, &hooks, &result);
    AUTO_FREE char *path = result.path;
    if (path && !settings->is_quiet)
        summarize(path);
    if (!error || result.never_started)
        invocation->exit_status = result.exit_status;
    return error;
}

const struct command record_command = {
    .name = "record",
    .summary = "Record a program and its children, then say where the time went",
    .usage = "[OPTIONS] -- COMMAND [ARGUMENT...]\n[OPTIONS] -p PID[,PID...]",
    .description =
        "Records every thread's stacks, running or waiting, and all CUDA and OpenCL work\n"
        "with the code that launched it. The program needs no change, and lanewise needs\n"
        "no root. The summary goes to standard error.\n\n"
        "The exit status is the program's: 128+N if signal N ended it, 126 or 127 if it\n"
        "could not be run, and 125 if lanewise itself failed.",
    .examples = "# Why is the GPU idle?\n"
                "lanewise record -- python train.py\n"
                "# Ten seconds of a running server\n"
                "lanewise record -p 4242 -d 10\n"
                "# One file for each rank\n"
                "mpirun -n 8 lanewise record -o job.%r.lw -- ./solver\n"
                "# With Python's garbage collections as spans\n"
                "lanewise record --probe 'python:gc*' -- python3 serve.py",
    .groups = (const struct option_group[]){{options}, {0}},
    .defaults = &(const struct settings){.request.rate_hz = DEFAULT_RATE_HZ},
    .settings_size = sizeof(struct settings),
    .runs_program = true,
    .failure_status = STATUS_OWN_FAILURE,
    .run = run,
};

// `lanewise record`: a program's run into a file, and then its summary.
#include "cli/closing.h"
#include "cli/recording.h"

enum { STATUS_OWN_FAILURE = 125 };

struct settings {
    struct recording recording;
    const char *output;
    bool is_quiet;
};

#define AT(field) offsetof(struct settings, field)

static const struct option_spec options[] = {
    {"output", 'o', OPTION_PATH, AT(output), "FILE",
     "Where to record; %r is the rank, %h the host and %p lanewise's pid. The default is "
     "lanewise.lw, or lanewise.RANK.lw for one of several ranks, and an earlier one is kept as "
     ".old"},
    {"quiet", 'q', OPTION_FLAG, AT(is_quiet), NULL,
     "Do not print the summary; a loss of events is still told"},
    {"delay", 0, OPTION_SECONDS, AT(recording.request.delay_ns), "SECONDS",
     "Start recording only after this long"},
    {0},
};

static const struct option_spec probe_options[] = {
    {"probe-stacks", 0, OPTION_FLAG, AT(recording.request.wants_probe_stacks), NULL,
     "Record a stack with every hit of a probe"},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    AUTO_VECTOR pid_list pids = {0};
    TRY(recording_complete(&settings->recording, invocation, &pids));
    struct recorder_hooks hooks = {.announce = recording_announce, .leaves_signals_blocked = true};
    struct recorder_result result;
    struct error *error =
        recording_run(&settings->recording.request, settings->output, &hooks, &result);
    AUTO_FREE char *path = result.path;
    if (path)
        closing_print(&result, settings->is_quiet);
    if (!error || result.never_started)
        invocation->exit_status = result.exit_status;
    invocation->was_interrupted = result.was_interrupted;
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
        "Signals reach a launched program as they would without lanewise.\n"
        "The exit status is the program's: 128+N if signal N ended it, 126 or 127 if it\n"
        "could not be run, and 125 if lanewise itself failed.",
    .examples = "# Why is the GPU idle?\n"
                "lanewise record -- python train.py\n"
                "# Ten seconds of a running server\n"
                "lanewise record -p 4242 -d 10\n"
                "# The ranks of one machine, in one file\n"
                "lanewise record -- torchrun --nproc-per-node 8 train.py\n"
                "# One file for each rank\n"
                "mpirun -n 8 lanewise record -o job.%r.lw -- ./solver\n"
                "# With Python's garbage collections as spans\n"
                "lanewise record --probe 'python:gc*' -- python3 serve.py",
    .groups =
        (const struct option_group[]){
            {options}, {recording_options, AT(recording)}, {probe_options}, {0}},
    .defaults = &(const struct settings){.recording = RECORDING_DEFAULTS},
    .settings_size = sizeof(struct settings),
    .runs_program = true,
    .failure_status = STATUS_OWN_FAILURE,
    .run = run,
};

// lanewise pmp: gdbpmp's flags and printed tree, without gdb and without stopping the program.
#include "base/clock.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "render/pmp_tree.h"

#include <sys/param.h>

enum { DEFAULT_WIDTH = 80 };

// gdbpmp takes `-s 0` to mean as often as it can.
#define SHORTEST_SLEEP_NS MILLISECOND_NS

struct pmp_settings {
    struct pmp_options tree;
    int64_t pid, samples, sleep_ns;
    const char *input, *output;
    enum sampler_choice sampler;
    const char *unused_path;
    bool unused_flag;
};

// Our sampler measures time, so a recording is read at as many instants as it had periods.
// Attaching makes it a little longer than was asked for.
static int64_t count_instants(const struct trace *trace, int64_t period_ns)
{
    if (!trace_fact(trace, "sampler") || period_ns <= 0 || trace->end_ns <= trace->start_ns)
        return 0;
    int64_t length_ns = trace->end_ns - trace->start_ns;
    const struct argument *requested = trace_fact(trace, "requested_duration_ns");
    if (requested && requested->type == VALUE_INTEGER)
        length_ns = MIN(length_ns, requested->integer);
    return MAX((length_ns + period_ns / 2) / period_ns, 1);
}

static void print_tree(struct pmp_settings *settings, const struct trace *trace, int64_t instants)
{
    settings->tree.instants = instants;
    if (!settings->tree.width)
        settings->tree.width = (int64_t)console_width(stdout, DEFAULT_WIDTH);
    pmp_tree_print(stdout, trace, &settings->tree);
}

static struct error *print_file(struct pmp_settings *settings)
{
    SCOPED(loaded_trace) loaded = {0};
    const struct trace *trace = &loaded.part.trace;
    TRY(reading_load(&(struct reading)READING_DEFAULTS, (char *[]){(char *)settings->input}, 1,
                     false, &loaded));
    reading_print_warnings(trace);
    if (!trace->activities.count)
        return error_new("%s has no sampled stacks; try 'lanewise report --view tree'",
                         settings->input);
    print_tree(settings, trace, count_instants(trace, trace->sample_period_ns));
    return NULL;
}

static const struct recorder_hooks hooks = {recording_announce};

static struct error *sample_and_save(const struct record_request *request, const char *pattern)
{
    struct recorder_result result = {0};
    struct error *error = recorder_run(request, pattern, &hooks, &result);
    if (!error)
        console_say("saved %s; 'lanewise pmp -i' prints it", result.path);
    free(result.path);
    return error;
}

static struct error *sample(struct pmp_settings *settings)
{
    int64_t sleep_ns = MAX(settings->sleep_ns, SHORTEST_SLEEP_NS);
    struct record_request request = {
        .pids = &(pid_t){(pid_t)settings->pid},
        .pid_count = 1,
        .rate_hz = (double)SECOND_NS / (double)sleep_ns,
        .sampler = settings->sampler,
        .gpu = GPU_NO_AGENT,
        .ignores_children = true,
    };
    if (__builtin_mul_overflow(settings->samples, sleep_ns, &request.duration_ns) ||
        request.duration_ns > INT64_MAX / 4)
        return error_usage("--samples times --sleep is longer than any run");
    if (settings->output)
        return sample_and_save(&request, settings->output);
    SCOPED(trace) trace = {0};
    TRY(recording_take(&request, &hooks, &trace));
    reading_print_warnings(&trace);
    if (!trace.activities.count)
        return error_new("no stack was sampled; the process may have ended");
    print_tree(settings, &trace, count_instants(&trace, sleep_ns));
    return NULL;
}

static struct error *run_pmp(struct invocation *invocation)
{
    struct pmp_settings *settings = invocation->settings;
    if (invocation->operand_count)
        return error_usage("unexpected '%s'; give a process with -p, or a file with -i",
                           invocation->operands[0]);
    if (!settings->pid == !settings->input)
        return error_usage("give either a process with -p, or a file with -i");
    if (settings->input && settings->output)
        return error_usage("-o saves what -p samples; to convert a file, use 'lanewise export'");
    return settings->input ? print_file(settings) : sample(settings);
}

#define FIELD(name) offsetof(struct pmp_settings, name)

static const struct option_spec pmp_options[] = {
    {"pid", 'p', OPTION_INTEGER, FIELD(pid), "PID", "The process to sample", 1, INT32_MAX},
    {"input", 'i', OPTION_PATH, FIELD(input), "FILE",
     "Print a recording, a file that gdbpmp saved, or any other profile"},
    {"output", 'o', OPTION_PATH, FIELD(output), "FILE", "Save a recording instead of printing"},
    {"sleep", 's', OPTION_SECONDS, FIELD(sleep_ns), "SECONDS",
     "Time between samples (default 0.01)"},
    {"samples", 'n', OPTION_INTEGER, FIELD(samples), "N", "How many to take (default 1000)", 1},
    {"match", 'm', OPTION_TEXT, FIELD(tree.match), "A,B",
     "Only threads whose name contains one of these"},
    {"exclude", 'x', OPTION_TEXT, FIELD(tree.exclude), "A,B", "Leave such threads out"},
    {"threshold", 't', OPTION_REAL, FIELD(tree.threshold_percent), "PERCENT",
     "Do not go below functions with less than this (default 0.1)"},
    {"invert", 'v', OPTION_FLAG, FIELD(tree.is_inverted), NULL, "Innermost functions first"},
    {"max_width", 'w', OPTION_INTEGER, FIELD(tree.width), "COLUMNS",
     "Where to wrap names (default: the terminal's width)", 1},
    {"truncate", 'r', OPTION_FLAG, FIELD(tree.truncates), NULL,
     "Cut long names instead of wrapping them"},
    {"sampler", 0, OPTION_CHOICE, FIELD(sampler), "SAMPLER",
     "How to read running threads, as for record",
     .choices = (const char *const[]){"auto", "perf", "ptrace", NULL}},
    {"detachattach", 'd', OPTION_FLAG, FIELD(unused_flag), NULL, "Accepted, and not needed"},
    {"gdb_path", 'g', OPTION_PATH, FIELD(unused_path), "PATH", "Accepted, and not needed"},
    {0},
};

const struct command pmp_command = {
    .name = "pmp",
    .summary = "Print each thread's wall-clock call tree, as gdbpmp does",
    .usage = "-p PID [OPTIONS]\n-i FILE [OPTIONS]",
    .description =
        "Takes gdbpmp's flags and prints its tree, but needs no gdb. Ctrl-C ends sampling\n"
        "early, and keeps what was gathered.",
    .examples = "# Ten seconds of a running server's worker threads\n"
                "lanewise pmp -p 4100 -m worker\n"
                "# Save now, and print the innermost functions later\n"
                "lanewise pmp -p 4100 -o server.lw\n"
                "lanewise pmp -i server.lw -v -t 1\n",
    .groups = (const struct option_group[]){{pmp_options}, {0}},
    .defaults = &(const struct pmp_settings){.tree = {.threshold_percent = 0.1},
                                             .samples = 1000,
                                             .sleep_ns = 10 * MILLISECOND_NS},
    .settings_size = sizeof(struct pmp_settings),
    .run = run_pmp,
};

// `lanewise dump`: every thread's stack, from a very short recording.
#include "analysis/host/thread_dump.h"
#include "base/clock.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "render/dump_text.h"

enum { RATE_HZ = 997, PIPED_WIDTH = 200 };

// Long enough for a thread that shares a processor to get a turn, and be sampled.
#define SAMPLING_NS (80 * MILLISECOND_NS)

struct settings {
    struct recording recording;
    enum render_format format;
};

static const struct option_spec options[] = {
    {"pid", 'p', OPTION_LIST, offsetof(struct settings, recording.pids), "PID[,PID...]",
     "The processes, with their descendants"},
    {"format", 'f', OPTION_CHOICE, offsetof(struct settings, format), "FORMAT",
     "How to print (default text)", .choices = reading_format_names},
    {"sampler", 0, OPTION_CHOICE, offsetof(struct settings, recording.request.sampler), "SAMPLER",
     "How to read running threads, as for record",
     .choices = (const char *const[]){"auto", "perf", "ptrace", NULL}},
    {0},
};

static void print_dump(const struct table *table, enum render_format format)
{
    if (format != RENDER_TEXT) {
        reading_print_table(table, format);
        return;
    }
    render_dump_text(stdout, table,
                     &(struct render_options){.width = console_width(stdout, PIPED_WIDTH),
                                              .has_color = console_has_color(stdout)});
    reading_print_warnings(table->trace);
}

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    AUTO_VECTOR pid_list pids = {0};
    if (!settings->recording.pids.count)
        return error_usage("name the process with -p PID");
    TRY(recording_complete(&settings->recording, invocation, &pids));
    SCOPED(trace) trace = {0};
    SCOPED(table) table = {0};
    TRY(recording_take(&settings->recording.request, &(struct recorder_hooks){0}, &trace));
    thread_dump_build(&trace, &table);
    if (!table_row_count(&table))
        return error_new("the process ended before its stacks could be read");
    print_dump(&table, settings->format);
    return NULL;
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Print every thread's stack now, with equal threads merged",
    .usage = "-p PID[,PID...] [OPTIONS]",
    .description =
        "No thread is stopped, so the stacks are not all of one instant, but of the same\n"
        "80 ms. Where perf events are refused, a running thread shows only its Python\n"
        "frames, unless --sampler ptrace is given.",
    .examples = "# Where is it stuck?\n"
                "lanewise dump -p 4242",
    .groups = (const struct option_group[]){{options}, {0}},
    .defaults = &(const struct settings){.recording.request = {.duration_ns = SAMPLING_NS,
                                                               .rate_hz = RATE_HZ,
                                                               .gpu = GPU_NO_AGENT}},
    .settings_size = sizeof(struct settings),
    .run = run,
};

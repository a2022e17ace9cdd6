// What the man page and the reference page say.
#include "cli/manual/manual.h"

#include "analysis/view.h"
#include "cli/help.h"
#include "export/exporter.h"
#include "import/importer.h"

struct entry {
    const char *term, *meaning;
};

static const char CONVENTIONS[] =
    "lanewise puts every thread's stacks, every kernel and copy with the code that\n"
    "launched it, and static probes on one timeline, and ends with a verdict. It gives\n"
    "the same answers for other tools' traces. It never uses the network.\n\n"
    "Results go to standard output, and progress and warnings to standard error. Of a\n"
    "repeated single option, the last wins. Seconds may have a unit: 300ms, 2m, 1h.\n"
    "An option's name may be cut short while that is unambiguous, but only whole\n"
    "names are sure to work in later releases.";

static const struct entry general_options[] = {
    {"-h, --help", "List the commands. After a command, describe that one"},
    {"-V, --version", "Print the version"},
    {"--generate man|markdown|findings|bash|zsh",
     "Print this manual, the summary's thresholds, or a shell's completions"},
    {0},
};

static const struct entry statuses[] = {
    {"0", "Success"},
    {"1", "The command failed, or doctor found something broken"},
    {"2", "The call was wrong"},
    {"3", "diff --fail-above: the time grew by more than that"},
    {"125", "record: lanewise itself failed"},
    {"126, 127", "record, top: the program could not be run, or was not found"},
    {"any", "record and top pass on a launched program's status: 128+N if signal N ended it"},
    {0},
};

static const struct entry variables[] = {
    {"NO_COLOR", "If it is not empty, no colour is used. TERM=dumb does the same"},
    {"COLUMNS", "The width of text, instead of the terminal's"},
    {"TMPDIR", "Where scratch files go, instead of /tmp"},
    {"BROWSER", "The commands that open tries, parted by colons"},
    {"RANK, OMPI_COMM_WORLD_RANK, PMI_RANK, SLURM_PROCID",
     "The first that is set gives a process's rank, and %r"},
    {"OPENCL_LAYERS, CUDA_INJECTION64_PATH, NVTX_INJECTION64_PATH, LANEWISE_AGENT",
     "Set for a launched program, so that its runtimes load the agent"},
    {"LANEWISE_CUPTI", "The libcupti to use, unless the program has loaded one"},
    {"CUDA_HOME, CUDA_PATH, VIRTUAL_ENV, CONDA_PREFIX",
     "Among the places where libcupti is sought"},
    {"LANEWISE_SINGLE_UPROBES",
     "If it is set, each probe site is attached by itself, as on older kernels"},
    {0},
};

static void print_entries(FILE *stream, const struct markup *markup, const char *term_heading,
                          const struct entry *entries)
{
    markup->list(stream, term_heading);
    for (; entries->term; entries++)
        markup->item(stream, entries->term, entries->meaning);
}

static void print_command(FILE *stream, const struct markup *markup, const struct command *command)
{
    AUTO_FREE char *prefix = memory_format("lanewise %s ", command->name);
    AUTO_FREE char *summary = memory_format("%s.", command->summary);
    markup->heading(stream, 2, command->name);
    markup->paragraphs(stream, summary);
    markup->code(stream, prefix, command->usage);
    if (command->description)
        markup->paragraphs(stream, command->description);
    markup->list(stream, "Option");
    for (struct option_walk walk = {command->groups}; help_next_option(&walk);) {
        SCOPED(buffer) form = {0};
        help_append_form(&form, walk.spec);
        markup->item(stream, buffer_text(&form), walk.spec->help);
    }
    markup->code(stream, "", command->examples);
}

static void print_tables(FILE *stream, const struct markup *markup)
{
    markup->heading(stream, 1, "Views");
    markup->list(stream, "View");
    for (const struct view *const *view = views; *view; view++)
        markup->item(stream, (*view)->name, (*view)->description);
    markup->heading(stream, 1, "Formats read");
    markup->paragraphs(stream,
                       "Each is told by its content, and may be compressed with gzip or zstd.");
    markup->list(stream, "Format");
    for (const struct importer *const *format = importers; *format; format++)
        markup->item(stream, (*format)->name, (*format)->description);
    markup->heading(stream, 1, "Formats written");
    markup->list(stream, "Format");
    for (const struct exporter *const *format = exporters; *format; format++)
        markup->item(stream, (*format)->name, (*format)->description);
}

static void print_manual(FILE *stream, const struct markup *markup)
{
    markup->title(stream);
    markup->heading(stream, 1, "Synopsis");
    markup->code(stream, "lanewise ", "COMMAND [OPTIONS]");
    markup->heading(stream, 1, "Description");
    markup->paragraphs(stream, CONVENTIONS);
    print_entries(stream, markup, "Option", general_options);
    markup->heading(stream, 1, "Commands");
    for (const struct command *const *command = commands; *command; command++)
        print_command(stream, markup, *command);
    print_tables(stream, markup);
    markup->heading(stream, 1, "Exit status");
    print_entries(stream, markup, "Status", statuses);
    markup->heading(stream, 1, "Environment");
    print_entries(stream, markup, "Variable", variables);
}

struct error *manual_generate(FILE *stream, const char *kind)
{
    kind = kind ? kind : "";
    if (!strcmp(kind, "man"))
        print_manual(stream, &man_markup);
    else if (!strcmp(kind, "markdown"))
        print_manual(stream, &markdown_markup);
    else if (!strcmp(kind, "findings"))
        manual_print_findings(stream);
    else if (!strcmp(kind, "bash"))
        completion_print_bash(stream);
    else if (!strcmp(kind, "zsh"))
        completion_print_zsh(stream);
    else
        return error_usage("--generate takes man, markdown, findings, bash or zsh");
    return NULL;
}

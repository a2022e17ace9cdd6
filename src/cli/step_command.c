// `lanewise step`: one thread's instructions.
#include "base/destination.h"
#include "cli/command.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/stepping.h"
#include "recorder/step_recorder.h"
#include "target/debug/front_process.h"

struct step_settings {
    struct step_request request;
    const char *output;
    bool is_quiet;
};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_PATH, offsetof(struct step_settings, output), "FILE",
     "Where to record; %r is the rank, %h the host and %p lanewise's pid. The default is "
     "lanewise.lw, and an earlier one is kept as .old"},
    {"quiet", 'q', OPTION_FLAG, offsetof(struct step_settings, is_quiet), NULL,
     "Do not print the summary"},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct step_settings *settings = invocation->settings;
    settings->request.command = invocation->operands;
    TRY(step_request_complete(&settings->request));
    TRY(front_process_start());
    AUTO_FREE char *path = NULL;
    struct error *error =
        step_recorder_run(&settings->request, settings->output, recording_announce, &path);
    if (!path || settings->is_quiet || destination_is_in_place(path))
        return error;
    struct error *summary_error =
        reading_summarize_recording(path, 0, &(struct loss_tally){0}, reading_text_options(stderr));
    error_free(error ? summary_error : NULL);
    return error ? error : summary_error;
}

const struct command step_command = {
    .name = "step",
    .summary = "List every instruction of one host call or one CUDA thread",
    .usage = "--function NAME [--call N] [OPTIONS] -- COMMAND [ARGUMENT...]\n"
             "--at FILE:LINE [OPTIONS] -- COMMAND [ARGUMENT...]\n"
             "--kernel NAME --block X,Y,Z --thread X,Y,Z [OPTIONS] -- COMMAND...",
    .description =
        "Runs the program, and follows one thread an instruction at a time. Each step has\n"
        "its address, text, function, line and the registers that it wrote. Afterwards\n"
        "the program runs on to its end. Read the result with the steps, instructions\n"
        "and lines views. A CUDA thread needs cuda-gdb.",
    .examples = "# The second call of a function, and then its steps\n"
                "lanewise step --function solve --call 2 -- ./solver\n"
                "lanewise report lanewise.lw --view steps\n"
                "# One thread of a kernel's first launch\n"
                "lanewise step --kernel saxpy --block 2,0,0 --thread 64,0,0 -- ./saxpy",
    .groups = (const struct option_group[]){{stepping_options}, {options}, {0}},
    .defaults = &(const struct step_settings){STEP_REQUEST_DEFAULTS},
    .settings_size = sizeof(struct step_settings),
    .runs_program = true,
    .run = run,
};

#include "cli/closing.h"

#include "base/units.h"
#include "cli/console.h"
#include "cli/reading.h"

#include <sys/stat.h>

static void print_losses(const struct loss_tally *losses)
{
    int64_t unexplained = losses->count;
    for (size_t i = 0; i < losses->reason_count; i++) {
        const struct loss_reason *reason = &losses->reasons[i];
        console_say("note: %s (%s)", reason->message, units_count(reason->count).text);
        unexplained -= reason->count;
    }
    if (unexplained)
        console_say("note: other events were lost (%s)", units_count(unexplained).text);
}

void closing_print(const struct recorder_result *result, bool is_quiet)
{
    struct stat file;
    if (is_quiet || stat(result->path, &file) || !S_ISREG(file.st_mode)) {
        print_losses(&result->losses);
        return;
    }
    struct error *error = reading_summarize_recording(result->path);
    if (error)
        console_say("%s", error->message);
    error_free(error);
}

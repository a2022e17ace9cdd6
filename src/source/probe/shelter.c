#include "source/probe/shelter.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

static const char ADJUSTMENT_PATH[] = "/proc/self/oom_score_adj";

enum { NEVER_KILLED = -1000 };

static bool set_adjustment(long value)
{
    AUTO_FREE char *text = memory_format("%ld", value);
    AUTO_CLOSE int file = open(ADJUSTMENT_PATH, O_WRONLY | O_CLOEXEC);
    return file >= 0 && file_write_all(file, text, strlen(text));
}

// Without privilege there is a floor, which cannot be read. So it is found by bisection.
static void avoid_oom_killer(void)
{
    SCOPED(buffer) text = {0};
    error_free(file_read(ADJUSTMENT_PATH, &text));
    long refused = NEVER_KILLED - 1, allowed = strtol(buffer_text(&text), NULL, 10);
    while (allowed - refused > 1) {
        long middle = refused + (allowed - refused) / 2;
        *(set_adjustment(middle) ? &allowed : &refused) = middle;
    }
}

void shelter_from_kills(void)
{
    avoid_oom_killer();
    // `pidof lanewise` and `killall /usr/bin/lanewise` go by /proc/PID/exe, which this hides.
    prctl(PR_SET_DUMPABLE, 0);
}

#include "target/debug/usage.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "target/process.h"

#include <unistd.h>

// Positions in /proc's `stat`, counted from the state.
enum { FIELD_FIRST_TIME = 11, FIELD_LAST_TIME = 14, FIELD_RESIDENT_PAGES = 21 };

// Returns the text from the state on, which follows a name that may hold anything; or "".
static const char *read_stat(const char *path, struct buffer *text)
{
    error_free(file_read(path, text));
    const char *name_end = strrchr(buffer_text(text), ')');
    return name_end && name_end[1] ? name_end + 2 : "";
}

static void add_totals(pid_t pid, struct usage *usage)
{
    SCOPED(buffer) text = {0};
    AUTO_FREE char *path = memory_format("/proc/%d/stat", pid);
    const char *at = read_stat(path, &text);
    for (int field = 1; field <= FIELD_RESIDENT_PAGES && (at = strchr(at, ' ')); field++) {
        int64_t value = strtoll(++at, NULL, 10);
        if (field >= FIELD_FIRST_TIME && field <= FIELD_LAST_TIME)
            usage->processor_ns += value * (SECOND_NS / sysconf(_SC_CLK_TCK));
        if (field == FIELD_RESIDENT_PAGES)
            usage->resident_bytes += value * PAGE_BYTES;
    }
}

static void add_states(pid_t pid, struct usage *usage)
{
    AUTO_VECTOR pid_list threads = {0};
    process_list_threads(pid, &threads);
    VECTOR_EACH (tid, &threads) {
        SCOPED(buffer) text = {0};
        AUTO_FREE char *path = memory_format("/proc/%d/task/%d/stat", pid, *tid);
        char state = *read_stat(path, &text);
        usage->is_working |= state == 'R' || state == 'D';
        usage->is_held |= state == 't';
        usage->is_asleep |= state == 'S' || state == 'T';
    }
}

struct usage usage_measure(pid_t pid, bool with_descendants)
{
    struct usage usage = {0};
    AUTO_VECTOR pid_list tree = {0};
    VECTOR_PUSH(&tree, pid);
    if (with_descendants)
        process_add_descendants(&tree);
    VECTOR_EACH (member, &tree) {
        add_totals(*member, &usage);
        add_states(*member, &usage);
    }
    return usage;
}

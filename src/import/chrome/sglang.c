// sglang.c: the dialect of SGLang's merged file, which is its ranks' Kineto traces in one list.
//
// Only the pids tell the ranks apart: "[TP01] 4001", or "[TP01-DP00-PP01] 0" for a device. Each
// label is a part, and while the file is read, a part's correlations and device numbers are raised
// by its own offset, so that they meet no other's. A part's rank is its TP number, unless parts
// share one, as pipeline stages do; then it is its place in the file.
#include "import/chrome/reader.h"

#include <fnmatch.h>

enum { PART_SHIFT = 32, MOST_PARTS = 1 << 16 };

// What follows a pid's label; NULL if it has none.
static const char *skip_label(const char *pid)
{
    bool is_labelled = *pid == '[' && !fnmatch("\\[TP[0-9]*] *", pid, 0);
    return is_labelled ? strstr(pid, "] ") + strlen("] ") : NULL;
}

uint32_t sglang_find_part(struct chrome_reader *reader, string_id pid)
{
    const char *text = trace_text(reader->trace, pid), *rest = skip_label(text);
    if (!rest || reader->rank_labels.count == MOST_PARTS)
        return 0;
    string_id label = string_pool_intern(reader->trace->strings, text, (size_t)(rest - text));
    return map_intern(&reader->rank_labels, &label) + 1;
}

uint64_t sglang_raise(const struct chrome_reader *reader, const struct event *event, uint64_t id)
{
    return id + ((uint64_t)chrome_lane(reader, event->lane)->part << PART_SHIFT);
}

const char *sglang_plain_id(const char *id)
{
    const char *rest = skip_label(id);
    return rest ? rest : id;
}

// The rank of each part, from 1.
static int32_t *find_ranks(const struct chrome_reader *reader)
{
    size_t count = reader->rank_labels.count;
    SCOPED(map) numbers = SET_OF(int32_t);
    int32_t *ranks = memory_new(count + 1, sizeof *ranks);
    for (size_t i = 0; i < count; i++) {
        string_id label = *(const string_id *)map_key(&reader->rank_labels, i);
        long number = strtol(trace_text(reader->trace, label) + strlen("[TP"), NULL, 10);
        ranks[i + 1] = (int32_t)(number & INT32_MAX);
        map_intern(&numbers, &ranks[i + 1]);
    }
    for (size_t i = 0; numbers.count < count && i < count; i++)
        ranks[i + 1] = (int32_t)i;
    return ranks;
}

static void restore_process(struct trace *trace, struct process *process)
{
    const char *id = sglang_plain_id(trace_text(trace, process->key));
    char *end;
    long long pid = strtoll(id, &end, 10);
    bool is_number = end > id && !*end;
    process->pid = is_number ? pid : NO_NUMBER;
    process->key = is_number ? 0 : trace_intern(trace, id);
}

// The header is the first rank's alone, and its list of devices is all ranks' lists end to end.
static void drop_header(struct trace *trace)
{
    size_t kept = 0;
    VECTOR_EACH (key, &trace->metadata)
        if (strcmp(trace_text(trace, key->name), "distributedInfo") != 0 &&
            strcmp(trace_text(trace, key->name), "deviceProperties") != 0)
            trace->metadata.items[kept++] = *key;
    trace->metadata.count = kept;
}

void sglang_finish(struct chrome_reader *reader)
{
    struct trace *trace = reader->trace;
    if (!reader->rank_labels.count)
        return;
    AUTO_FREE int32_t *ranks = find_ranks(reader);
    VECTOR_EACH (process, &trace->processes) {
        uint32_t part = sglang_find_part(reader, process->key);
        process->rank = part ? ranks[part] : NO_RANK;
        if (part)
            restore_process(trace, process);
    }
    VECTOR_EACH (device, &trace->devices) {
        uint64_t part = (uint64_t)device->number >> PART_SHIFT;
        if (!part || part > reader->rank_labels.count)
            continue;
        device->number &= UINT32_MAX;
        const struct device *listed = map_find(&reader->device_properties, &device->number);
        *device = listed ? *listed : *device;
        device->rank = ranks[part];
    }
    drop_header(trace);
}

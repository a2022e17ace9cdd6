#include "analysis/path/unseen_path.h"

#include "analysis/device/unseen.h"
#include "base/bisect.h"
#include "model/windows.h"

#include <sys/param.h>

static void add_part(segment_list *path, struct segment segment, int64_t start_ns, int64_t end_ns)
{
    segment.start_ns = start_ns;
    segment.end_ns = end_ns;
    if (start_ns < end_ns)
        VECTOR_PUSH(path, segment);
}

static void split(struct segment segment, uint32_t device, const unseen_list *unseen,
                  segment_list *path)
{
    const struct segment mark = {.row = device, .rank = segment.rank, .kind = SEGMENT_UNSEEN};
    const struct unseen_stretch *stretches = unseen->items;
    int64_t at_ns = segment.start_ns;
    for (size_t next = BISECT(i, unseen->count, stretches[i].end_ns <= at_ns);
         next < unseen->count && stretches[next].start_ns < segment.end_ns; next++) {
        int64_t start_ns = MAX(at_ns, stretches[next].start_ns);
        add_part(path, segment, at_ns, start_ns);
        at_ns = MIN(stretches[next].end_ns, segment.end_ns);
        add_part(path, mark, start_ns, at_ns);
    }
    add_part(path, segment, at_ns, segment.end_ns);
}

static void mark_device(const struct trace *trace, uint32_t device, segment_list *path,
                        size_t first)
{
    AUTO_VECTOR unseen_list unseen = {0};
    AUTO_VECTOR segment_list whole = {0};
    unseen_find(trace, device, &unseen);
    if (!unseen.count)
        return;
    for (size_t i = first; i < path->count; i++)
        VECTOR_PUSH(&whole, path->items[i]);
    path->count = first;
    VECTOR_EACH (segment, &whole) {
        bool is_waiting = segment->kind == SEGMENT_HOST || segment->kind == SEGMENT_LATENCY;
        if (is_waiting && segment->rank == trace->devices.items[device].rank)
            split(*segment, device, &unseen, path);
        else
            VECTOR_PUSH(path, *segment);
    }
}

static void add_within_windows(struct segment segment, const rank_stretch_list *windows,
                               segment_list *path)
{
    const struct rank_stretch *items = windows->items;
    size_t last = windows->count - 1;
    for (size_t i = BISECT(at, last, items[at].end_ns <= segment.start_ns);
         i <= last && (!i || items[i].start_ns < segment.end_ns); i++)
        add_part(path, segment, i ? MAX(segment.start_ns, items[i].start_ns) : segment.start_ns,
                 i < last ? MIN(segment.end_ns, items[i].end_ns) : segment.end_ns);
}

static void drop_between_windows(const struct trace *trace, segment_list *path, size_t first)
{
    AUTO_VECTOR rank_stretch_list windows = {0};
    AUTO_VECTOR segment_list whole = {0};
    for (size_t i = first; i < path->count; i++)
        VECTOR_PUSH(&whole, path->items[i]);
    path->count = first;
    VECTOR_EACH (segment, &whole) {
        if (!windows.count || windows.items->rank != segment->rank) {
            windows.count = 0;
            windows_of_rank(trace, segment->rank, &windows);
        }
        add_within_windows(*segment, &windows, path);
    }
}

void unseen_path_mark(const struct trace *trace, segment_list *path, size_t first)
{
    if (windows_have_gaps(trace))
        drop_between_windows(trace, path, first);
    for (uint32_t device = 0; device < trace->devices.count; device++)
        mark_device(trace, device, path, first);
}

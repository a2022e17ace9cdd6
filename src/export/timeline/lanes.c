// Spreads each track over lanes, so that the slices of a lane either nest or lie apart.
#include "export/timeline/timeline.h"

// A slice tries this many lanes in order, and then one of the others in turn. That packs ordinary
// tracks as tightly as trying them all, and stays linear when everything overlaps.
enum { FIRST_FIT_LANES = 16 };

struct packer {
    struct timeline *timeline;
    uint32_t track, first_lane;
    VECTOR(uint32_t) innermost; // For each of the track's lanes: its open slice, or NO_ROW.
    size_t turn;
};

static uint32_t track_group(const struct timeline *timeline, struct timeline_track track)
{
    const struct trace *trace = timeline->trace;
    if (track.kind < TRACK_STREAM)
        return trace->threads.items[track.owner].process;
    uint32_t device =
        track.kind == TRACK_DEVICE ? track.owner : trace->streams.items[track.owner].device;
    return (uint32_t)trace->processes.count + device;
}

static size_t add_lane(struct packer *packer)
{
    struct timeline *timeline = packer->timeline;
    uint32_t group = track_group(timeline, timeline_track_at(timeline, packer->track));
    VECTOR_PUSH(&timeline->lanes, (struct timeline_lane){group, packer->track, packer->first_lane});
    VECTOR_PUSH(&packer->innermost, NO_ROW);
    return packer->innermost.count - 1;
}

// Nesting would suggest that one operation, or one asynchronous span, was part of another.
static bool may_hold(const struct packer *packer, const struct slice *outer)
{
    return outer->kind != SLICE_OPERATION &&
           timeline_track_at(packer->timeline, packer->track).kind != TRACK_ASYNC_SPANS;
}

static bool fits(struct packer *packer, size_t lane, const struct slice *slice)
{
    const struct slice *slices = packer->timeline->slices.items;
    uint32_t *open = &packer->innermost.items[lane];
    while (*open != NO_ROW && slices[*open].end_ns <= slice->start_ns)
        *open = slices[*open].parent;
    if (*open == NO_ROW)
        return true;
    // An instant's worth of work cannot hide anything, so it stays on its stream's lane.
    return slice->start_ns == slice->end_ns ||
           (slices[*open].end_ns >= slice->end_ns && may_hold(packer, &slices[*open]));
}

static size_t find_lane(struct packer *packer, const struct slice *slice)
{
    size_t count = packer->innermost.count;
    for (size_t lane = 0; lane < count && lane < FIRST_FIT_LANES; lane++)
        if (fits(packer, lane, slice))
            return lane;
    if (count > FIRST_FIT_LANES) {
        size_t lane = FIRST_FIT_LANES + packer->turn++ % (count - FIRST_FIT_LANES);
        if (fits(packer, lane, slice))
            return lane;
    }
    return add_lane(packer);
}

// Returns the first slice of a later track.
static uint32_t pack_track(struct timeline *timeline, uint32_t track, uint32_t number)
{
    struct packer packer = {timeline, track, (uint32_t)timeline->lanes.count};
    *(uint32_t *)map_value(&timeline->tracks, track) = packer.first_lane;
    add_lane(&packer);
    for (; number < timeline->slices.count && timeline->slices.items[number].track == track;
         number++) {
        struct slice *slice = &timeline->slices.items[number];
        size_t lane = find_lane(&packer, slice);
        slice->lane = packer.first_lane + (uint32_t)lane;
        slice->parent = packer.innermost.items[lane];
        packer.innermost.items[lane] = number;
    }
    VECTOR_FREE(&packer.innermost);
    return number;
}

void timeline_assign_lanes(struct timeline *timeline)
{
    uint32_t next_slice = 0;
    for (uint32_t track = 0; track < timeline->tracks.count; track++)
        next_slice = pack_track(timeline, track, next_slice);
}

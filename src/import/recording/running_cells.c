// Each gap between two samples is split evenly between them, except that a gap longer than their
// weights may hide time that was not sampled: without privilege, time in the kernel. Gaps also vary
// by chance, as when a thread moves between processors, so the excesses are scaled down until they
// add up to no more than the time that the samples' weights leave unexplained.
#include "import/recording/stretches.h"

#include <sys/param.h>

// Where all running time is sampled, only a gap this many times the usual one hides anything.
enum { SUSPECT_GAP_FACTOR = 4 };

struct axis {
    const reading_list *samples;
    VECTOR(int64_t) positions; // Of the samples, in running time.
    int64_t length_ns;
    double gap_factor;
};

static void place_samples(struct axis *axis, const stretch_list *stretches)
{
    const reading_list *samples = axis->samples;
    VECTOR_EACH (stretch, stretches) {
        if (!stretch->is_sampled)
            continue;
        for (size_t i; (i = axis->positions.count) < samples->count &&
                       samples->items[i].time_ns < stretch->end_ns;)
            VECTOR_PUSH(&axis->positions,
                        axis->length_ns + MAX(samples->items[i].time_ns - stretch->start_ns, 0));
        axis->length_ns += stretch->end_ns - stretch->start_ns;
    }
    while (axis->positions.count < samples->count)
        VECTOR_PUSH(&axis->positions, axis->length_ns);
}

// Gap N lies before sample N, and the last gap after the last sample.
static struct interval find_gap(const struct axis *axis, size_t gap)
{
    return (struct interval){gap ? axis->positions.items[gap - 1] : 0,
                             gap < axis->positions.count ? axis->positions.items[gap]
                                                         : axis->length_ns};
}

static double measure_excess(const struct axis *axis, size_t gap)
{
    const struct stack_reading *samples = axis->samples->items;
    size_t before = gap ? gap - 1 : 0, after = MIN(gap, axis->positions.count - 1);
    double usual_ns = ((double)samples[before].extent_ns + (double)samples[after].extent_ns) / 2;
    struct interval bounds = find_gap(axis, gap);
    return MAX((double)(bounds.end_ns - bounds.start_ns) - usual_ns * axis->gap_factor, 0);
}

static double find_unseen_scale(const struct axis *axis)
{
    double unexplained_ns = (double)axis->length_ns - (double)axis->samples->items[0].extent_ns;
    double excess_ns = 0;
    VECTOR_EACH (sample, axis->samples)
        unexplained_ns -= (double)sample->extent_ns;
    for (size_t gap = 0; gap <= axis->positions.count; gap++)
        excess_ns += measure_excess(axis, gap);
    return unexplained_ns <= 0 ? 0 : unexplained_ns >= excess_ns ? 1 : unexplained_ns / excess_ns;
}

void running_cells_divide(const stretch_list *stretches, const reading_list *samples,
                          bool sees_kernel_time, running_cell_list *cells)
{
    struct axis axis = {samples, .gap_factor = sees_kernel_time ? SUSPECT_GAP_FACTOR : 1};
    place_samples(&axis, stretches);
    size_t count = axis.positions.count;
    double scale = count ? find_unseen_scale(&axis) : 0;
    for (size_t gap = 0; count && gap <= count; gap++) {
        struct interval bounds = find_gap(&axis, gap);
        int64_t length_ns = bounds.end_ns - bounds.start_ns;
        int64_t unseen_ns = MIN((int64_t)(measure_excess(&axis, gap) * scale), length_ns);
        int64_t split_ns =
            bounds.start_ns + (!gap ? 0 : (length_ns - unseen_ns) / (gap < count ? 2 : 1));
        if (gap)
            VECTOR_PUSH(cells,
                        (struct running_cell){split_ns, bounds.start_ns, &samples->items[gap - 1]});
        if (unseen_ns)
            VECTOR_PUSH(cells, (struct running_cell){split_ns + unseen_ns});
    }
    if (!count)
        VECTOR_PUSH(cells, (struct running_cell){0});
    VECTOR_LAST(cells)->end_ns = INT64_MAX;
    VECTOR_FREE(&axis.positions);
}

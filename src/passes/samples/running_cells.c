// A stratum's running time is laid end to end, and each gap between two samples is split evenly
// between them. But a gap longer than their weights may hide time that was not sampled: without
// privilege, time in the kernel. Gaps also vary by chance, so the excesses are scaled down until
// they add up to no more than the time that the samples' weights leave unexplained.
//
// Samples that weigh 5 ms each lie at 0, 5, 25 and 30 ms. The middle gap is 15 ms too long. If the
// weights leave 15 ms unexplained, that much of it has no stack; if none, the gap is split at 15.
#include "passes/samples/stretches.h"

#include <sys/param.h>

// Where all running time is sampled, only a gap this many times the usual one hides anything.
enum { SUSPECT_GAP_FACTOR = 4 };

struct placed_sample {
    int64_t position_ns;
    const struct stack_reading *reading;
};

// One stratum's running time.
struct axis {
    VECTOR(struct placed_sample) samples;
    int64_t length_ns;
    double weight_ns; // Of all its samples.
    double gap_factor;
};

struct axes {
    struct axis *items; // By stratum.
    size_t count;
};

static void axes_deinit(struct axes *axes)
{
    for (size_t i = 0; i < axes->count; i++)
        VECTOR_FREE(&axes->items[i].samples);
    free(axes->items);
}

static void lay_out_samples(struct axis *axes, const stretch_list *stretches,
                            const reading_list *samples)
{
    size_t next = 0;
    VECTOR_EACH (stretch, stretches) {
        struct axis *axis = &axes[stretch->stratum];
        int64_t length_ns = stretch->is_sampled ? stretch_length_ns(stretch) : 0;
        int64_t end_ns = stretch == VECTOR_LAST(stretches) ? INT64_MAX : stretch->end_ns;
        for (; next < samples->count && samples->items[next].time_ns < end_ns; next++) {
            const struct stack_reading *sample = &samples->items[next];
            int64_t offset_ns = MIN(MAX(sample->time_ns - stretch->start_ns, 0), length_ns);
            VECTOR_PUSH(&axis->samples,
                        (struct placed_sample){.position_ns = axis->length_ns + offset_ns,
                                               .reading = sample});
            axis->weight_ns += (double)sample->extent_ns;
        }
        axis->length_ns += length_ns;
    }
}

// Gap N lies before sample N, and the last gap after the last sample.
static struct interval find_gap(const struct axis *axis, size_t gap)
{
    const struct placed_sample *samples = axis->samples.items;
    return (struct interval){gap ? samples[gap - 1].position_ns : 0, gap < axis->samples.count
                                                                         ? samples[gap].position_ns
                                                                         : axis->length_ns};
}

static double measure_excess(const struct axis *axis, size_t gap)
{
    const struct stack_reading *before = axis->samples.items[gap ? gap - 1 : 0].reading;
    const struct stack_reading *after =
        axis->samples.items[MIN(gap, axis->samples.count - 1)].reading;
    double usual_ns = ((double)before->extent_ns + (double)after->extent_ns) / 2;
    struct interval bounds = find_gap(axis, gap);
    return MAX((double)(bounds.end_ns - bounds.start_ns) - usual_ns * axis->gap_factor, 0);
}

// Up to one sample's weight is missing by chance.
static double measure_unexplained(const struct axis *axis)
{
    if (!axis->samples.count)
        return 0;
    double chance_ns = (double)axis->samples.items[0].reading->extent_ns;
    return MAX((double)axis->length_ns - axis->weight_ns - chance_ns, 0);
}

// One stratum may lack the samples that another got by chance. Returns the share of what they
// leave unexplained that the whole thread does too.
static double find_real_share(const struct axis *axes, size_t count)
{
    double whole_ns = 0, parts_ns = 0;
    for (size_t i = 0; i < count; i++) {
        whole_ns += (double)axes[i].length_ns - axes[i].weight_ns;
        parts_ns += measure_unexplained(&axes[i]);
    }
    return whole_ns <= 0 ? 0 : whole_ns >= parts_ns ? 1 : whole_ns / parts_ns;
}

static double find_unsampled_scale(const struct axis *axis, double real_share)
{
    double unexplained_ns = measure_unexplained(axis) * real_share, excess_ns = 0;
    for (size_t gap = 0; gap <= axis->samples.count; gap++)
        excess_ns += measure_excess(axis, gap);
    return unexplained_ns <= 0 ? 0 : unexplained_ns >= excess_ns ? 1 : unexplained_ns / excess_ns;
}

static void divide(const struct axis *axis, double real_share, running_cell_list *cells)
{
    size_t count = axis->samples.count;
    double scale = count ? find_unsampled_scale(axis, real_share) : 0;
    for (size_t gap = 0; count && gap <= count; gap++) {
        struct interval bounds = find_gap(axis, gap);
        int64_t length_ns = bounds.end_ns - bounds.start_ns;
        int64_t unsampled_ns = MIN((int64_t)(measure_excess(axis, gap) * scale), length_ns);
        int64_t split_ns =
            bounds.start_ns + (!gap ? 0 : (length_ns - unsampled_ns) / (gap < count ? 2 : 1));
        if (gap)
            VECTOR_PUSH(cells,
                        (struct running_cell){.end_ns = split_ns,
                                              .sample_ns = bounds.start_ns,
                                              .sample = axis->samples.items[gap - 1].reading});
        if (unsampled_ns)
            VECTOR_PUSH(cells, (struct running_cell){.end_ns = split_ns + unsampled_ns});
    }
    if (!count)
        VECTOR_PUSH(cells, (struct running_cell){0});
    VECTOR_LAST(cells)->end_ns = INT64_MAX;
}

void running_cells_divide(const struct placement *placement, const stretch_list *stretches,
                          running_cell_list *cells, size_t stratum_count)
{
    SCOPED(axes) axes = {.items = memory_new(stratum_count, sizeof *axes.items),
                         .count = stratum_count};
    lay_out_samples(axes.items, stretches, &placement->seen->samples);
    double real_share = find_real_share(axes.items, stratum_count);
    for (size_t i = 0; i < stratum_count; i++) {
        axes.items[i].gap_factor = placement->sampler.sees_kernel_time ? SUSPECT_GAP_FACTOR : 1;
        divide(&axes.items[i], real_share, &cells[i]);
        VECTOR_FREE(&axes.items[i].samples);
    }
}

// Advice about how devices are used. Each piece appears only when enough time is at stake.
#include "analysis/summary/site_words.h"
#include "analysis/summary/summary.h"
#include "analysis/table.h"
#include "base/bisect.h"
#include "base/clock.h"
#include "base/text.h"

#include <sys/param.h>

// Fewer occurrences than this are not a habit worth changing.
enum { LEAST_TINY_COUNT = 20, LEAST_SYNCHRONIZATION_COUNT = 4 };

// A tiny kernel takes about as long as it does to launch one. A longer gap than the short one is
// more than the cost of a launch, even through a framework.
static const int64_t TINY_KERNEL_NS = 30 * MICROSECOND_NS, SHORT_GAP_NS = 500 * MICROSECOND_NS;

static const double LEAST_RUN_SHARE = 0.02;

// What some operations or waits cost, and where.
struct evidence {
    struct map tally;
    int64_t count, time_ns;
};

static void evidence_deinit(struct evidence *evidence)
{
    map_deinit(&evidence->tally);
}

static void evidence_add(struct evidence *evidence, struct tally_key key, struct interval when,
                         int64_t time_ns)
{
    site_tally_add(&evidence->tally, key, when, time_ns);
    evidence->count++;
    total_add(&evidence->time_ns, time_ns);
}

static void evidence_add_operation(struct evidence *evidence, const struct trace *trace,
                                   const struct operation *operation, struct tally_key key)
{
    evidence_add(evidence, key, (struct interval){operation->start_ns, operation->end_ns},
                 selected_operation_ns(trace, operation));
}

static bool matters(const struct summary *summary, int64_t time_ns, double least_share)
{
    return time_ns && share_of(time_ns, summary->use.span_ns) >= least_share &&
           share_of(time_ns, summary->run_ns) >= LEAST_RUN_SHARE;
}

static struct finding advice_about(const struct summary *summary, const char *kind,
                                   const char *view, int64_t time_ns, const struct site *site)
{
    return (struct finding){
        kind,         .time_ns = time_ns,        .share = share_of(time_ns, summary->use.span_ns),
        .view = view, .subject = site->names[0], .when = site->amount.longest};
}

// ", most from train (train.py:41)", or nothing if the site is not known.
static const char *most_from(const struct trace *trace, const struct site *site)
{
    if (!site->names[0])
        return "";
    return trace_text(trace,
                      trace_intern_format(trace, ", most from %s", site_short_label(trace, site)));
}

static void advise_on_tiny_kernels(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(evidence) waits = {SITE_TALLY};
    int64_t kernels_ns = 0;
    VECTOR_EACH (gap, &summary->gaps) {
        if (gap->operation == NO_ROW || gap->launch_ns == NO_NUMBER || gap->awaits_event)
            continue;
        const struct operation *kernel = &trace->operations.items[gap->operation];
        int64_t gap_ns = gap->end_ns - gap->start_ns;
        // One that was launched long before it could start was not held up by its launch.
        if (kernel->kind != OPERATION_KERNEL || kernel->flags & OPERATION_IS_FROM_GRAPH ||
            kernel->end_ns - kernel->start_ns > TINY_KERNEL_NS || gap_ns > SHORT_GAP_NS ||
            gap->launch_ns < gap->start_ns - TINY_KERNEL_NS)
            continue;
        kernels_ns += kernel->end_ns - kernel->start_ns;
        evidence_add(&waits, (struct tally_key){gap->stack},
                     (struct interval){gap->start_ns, gap->end_ns}, gap_ns);
    }
    if (waits.count < LEAST_TINY_COUNT || !matters(summary, waits.time_ns, 0.1))
        return;
    struct site top = summary_top_site(summary, &waits.tally);
    summary_advise(summary, advice_about(summary, "launch_bound", "launches", waits.time_ns, &top),
                   "Launch-bound: the device waited %s for the launches of %s tiny kernels, which "
                   "ran for %s each%s. Fuse them, batch the work, or replay them as a graph.",
                   units_duration(waits.time_ns).text, units_count(waits.count).text,
                   units_duration(kernels_ns / waits.count).text, most_from(trace, &top));
}

// The first gap of a device that starts at or after a time; or NULL.
static const struct idle_gap *find_gap(const idle_gap_list *gaps, uint32_t device, int64_t time_ns)
{
    const struct idle_gap *all = gaps->items;
    size_t passed =
        BISECT(i, gaps->count,
               all[i].device != device ? all[i].device < device : all[i].start_ns < time_ns);
    return passed < gaps->count && all[passed].device == device ? &all[passed] : NULL;
}

// Without the wait, the host could have used its length to prepare what the device then lacked.
static void advise_on_synchronization(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(evidence) waits = {SITE_TALLY};
    SCOPED(map) counted = SET_OF(const struct idle_gap *);
    VECTOR_EACH (wait, &trace->host_waits) {
        const struct span *call = &trace->spans.items[wait->span];
        const struct operation *awaited = &trace->operations.items[wait->awaited];
        const struct idle_gap *gap =
            find_gap(&summary->gaps, trace_operation_device(trace, awaited), awaited->end_ns);
        if (!gap || gap->start_ns > call->end_ns || gap->launch_ns < call->end_ns ||
            !span_meaning(trace, call).synchronizes ||
            map_intern(&counted, &gap) < (uint64_t)waits.count)
            continue;
        evidence_add(&waits, (struct tally_key){call->stack},
                     (struct interval){call->start_ns, gap->end_ns},
                     MIN(call->end_ns - call->start_ns, gap->end_ns - gap->start_ns));
    }
    if (waits.count < LEAST_SYNCHRONIZATION_COUNT || !matters(summary, waits.time_ns, 0.05))
        return;
    struct site top = summary_top_site(summary, &waits.tally);
    summary_advise(
        summary, advice_about(summary, "synchronization", "idle", waits.time_ns, &top),
        "Synchronisation: %s waits for the device%s, let it run dry. Where the result is "
        "not needed at once, wait later or less often, to save up to %s.",
        units_count(waits.count).text, most_from(trace, &top), units_duration(waits.time_ns).text);
}

static void advise_on_pageable_copies(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(evidence) copies = {SITE_TALLY};
    int64_t bytes = 0;
    VECTOR_EACH (copy, &trace->operations) {
        if (!(copy->flags & OPERATION_IS_PAGEABLE))
            continue;
        evidence_add_operation(&copies, trace, copy, (struct tally_key){copy->stack});
        total_add(&bytes, MAX(copy->bytes, 0));
    }
    if (!matters(summary, copies.time_ns, 0.03))
        return;
    struct site top = summary_top_site(summary, &copies.tally);
    SCOPED(buffer) size = {0};
    if (bytes)
        buffer_format(&size, " (%s at %s/s)", units_bytes(bytes).text,
                      units_bytes(cell_bandwidth(bytes, copies.time_ns).integer).text);
    summary_advise(summary,
                   advice_about(summary, "pageable_copies", "launches", copies.time_ns, &top),
                   "Pageable copies: %s took %s%s%s. From pinned memory they would be faster, and "
                   "could overlap with kernels.",
                   units_count(copies.count).text, units_duration(copies.time_ns).text,
                   buffer_text(&size), most_from(trace, &top));
}

static void advise_on_copying(struct summary *summary)
{
    struct device_use use = summary->use;
    int64_t kernels_ns = use.compute_ns + use.communication_ns - use.overlapped_ns;
    int64_t copying_ns = use.busy_ns - kernels_ns;
    if (!kernels_ns || !matters(summary, copying_ns, 0.5))
        return;
    summary_advise(summary,
                   advice_about(summary, "copy_bound", "kernels", copying_ns, &(struct site){0}),
                   "Copy-bound: for %s only copies and sets ran, against %s of kernels. Keep data "
                   "on the device, or move less of it.",
                   units_duration(copying_ns).text, units_duration(kernels_ns).text);
}

static void advise_on_communication(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    struct device_use use = summary->use;
    int64_t exposed_ns = use.communication_ns - use.overlapped_ns;
    if (!use.compute_ns || !matters(summary, exposed_ns, 0.05))
        return;
    SCOPED(evidence) kernels = {SITE_TALLY};
    VECTOR_EACH (kernel, &trace->operations)
        if (kernel->flags & OPERATION_IS_COMMUNICATION)
            evidence_add_operation(&kernels, trace, kernel, (struct tally_key){0, kernel->name});
    struct site top = summary_top_site(summary, &kernels.tally);
    summary_advise(summary,
                   advice_about(summary, "exposed_communication", "kernels", exposed_ns, &top),
                   "Communication: %s of its %s was not hidden behind compute. Start collectives "
                   "earlier, on their own stream, or check whether they wait for a slower rank.",
                   units_duration(exposed_ns).text, units_duration(use.communication_ns).text);
}

// Tuned kernels often run well with a quarter of the warps, so only a clear shortfall counts. An
// occupancy of 0 is a writer's way of saying that it could not work one out.
static bool has_low_occupancy(const struct trace *trace, const struct operation *kernel)
{
    const struct kernel_shape *shape = trace_shape(trace, kernel->shape);
    if (!shape || kernel->flags & OPERATION_IS_COMMUNICATION ||
        kernel->end_ns - kernel->start_ns < TINY_KERNEL_NS)
        return false;
    double blocks = (double)shape->grid[0] * shape->grid[1] * shape->grid[2];
    double places = trace->devices.items[trace_operation_device(trace, kernel)].multiprocessors;
    return (shape->occupancy > 0 && shape->occupancy <= 0.1) ||
           (shape->warps_per_multiprocessor > 0 && shape->warps_per_multiprocessor < 4) ||
           (blocks > 0 && blocks < places / 2);
}

static void advise_on_occupancy(struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(evidence) kernels = {SITE_TALLY};
    VECTOR_EACH (kernel, &trace->operations)
        if (has_low_occupancy(trace, kernel))
            evidence_add_operation(&kernels, trace, kernel, (struct tally_key){0, kernel->name});
    if (!matters(summary, kernels.time_ns, 0.1))
        return;
    struct site top = summary_top_site(summary, &kernels.tally);
    summary_advise(summary,
                   advice_about(summary, "low_occupancy", "kernels", kernels.time_ns, &top),
                   "Low occupancy: for %s, kernels had too few threads to fill the device, above "
                   "all %s. Give each launch more work, or run several side by side.",
                   units_duration(kernels.time_ns).text, short_name_of(trace, top.names[0]));
}

void advise_on_devices(struct summary *summary)
{
    advise_on_tiny_kernels(summary);
    advise_on_synchronization(summary);
    advise_on_pageable_copies(summary);
    advise_on_copying(summary);
    advise_on_communication(summary);
    advise_on_occupancy(summary);
}

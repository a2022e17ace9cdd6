// builder.h: what importers use to fill a trace, besides pushing rows onto its tables.
#pragma once
#include "model/trace.h"

// Each returns the row with that identity, adding it if need be. An id that is text goes in `key`,
// with NO_NUMBER for its number. A file learns its rank late, so `trace_set_rank` gives it to all.
uint32_t trace_add_process(struct trace *trace, int64_t pid, string_id key);
uint32_t trace_add_thread(struct trace *trace, uint32_t process, int64_t tid, string_id key);
uint32_t trace_add_device(struct trace *trace, int64_t number);
uint32_t trace_add_stream(struct trace *trace, uint32_t device, int64_t number);
uint32_t trace_add_counter(struct trace *trace, struct counter counter);
void trace_set_rank(struct trace *trace, int32_t rank);

// Whether its processes have more than one rank between them.
bool trace_has_several_ranks(const struct trace *trace);

// The one place that sets `rank_count`. For when the processes' ranks are final.
void trace_count_ranks(struct trace *trace);

// Notes the time of an instant that is left out, in the trace's `omitted_instants` or in a part.
static inline void omit_instant(struct interval *omitted, int64_t time_ns)
{
    if (time_ns && (!omitted->start_ns || time_ns < omitted->start_ns))
        omitted->start_ns = time_ns;
    if (time_ns && (!omitted->end_ns || time_ns > omitted->end_ns))
        omitted->end_ns = time_ns;
}

// States that the device's work may be missing in that time, for any cause: a few words that can
// follow "as", or 0. Stretches may overlap each other and operations. An empty one is left out.
void trace_add_unseen(struct trace *trace, uint32_t device, struct interval time, string_id cause);

shape_id trace_add_shape(struct trace *trace, const struct kernel_shape *shape);
arguments_id trace_add_arguments(struct trace *trace, const struct argument *items, size_t count);

// Each replaces an earlier fact of that name. Names are lower case, with units: `lost_events`.
void trace_set_fact(struct trace *trace, struct argument fact);
void trace_set_text_fact(struct trace *trace, const char *name, const char *text);
void trace_set_boolean_fact(struct trace *trace, const char *name, bool value);
void trace_set_real_fact(struct trace *trace, const char *name, double value);

// Adds to an integer fact, which starts at 0.
void trace_count_fact(struct trace *trace, const char *name, int64_t more);

// Counts bad data. Calls with the same message make one warning, so the message holds no figure:
// "events with no time stamp were skipped". `offset` is negative if it has no place in the file.
void trace_note_damage(struct trace *trace, const char *message, int64_t count, int64_t offset);

// Something that the reader should know, but that is no fault in the file.
void trace_remark(struct trace *trace, const char *message, int64_t count);

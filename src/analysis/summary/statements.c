#include "analysis/summary/statements.h"

#include "analysis/host/stack_quality.h"
#include "base/clock.h"

#include <ctype.h>
#include <math.h>

static void append_count(struct buffer *out, size_t count, const char *one, const char *many)
{
    if (count)
        buffer_format(out, "%s%s %s", out->size ? ", " : "", units_count((int64_t)count).text,
                      count == 1 ? one : many);
}

static void append_contents(struct buffer *out, const struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(map) ranks = SET_OF(int32_t);
    SCOPED(map) processes = SET_OF(uint32_t);
    AUTO_FREE bool *has_rows = memory_new(trace->threads.count, sizeof *has_rows);
    size_t thread_count = 0;
    VECTOR_EACH (mark, &trace->marks)
        has_rows[mark->thread] |= mark->kind == MARK_PROBE;
    VECTOR_EACH (span, &trace->spans)
        has_rows[span->thread] |= span->kind != SPAN_WINDOW;
    for (uint32_t row = 0; row < trace->threads.count; row++) {
        if (!has_rows[row] && !trace->threads.items[row].activities.count)
            continue;
        thread_count++;
        map_intern(&processes, &trace->threads.items[row].process);
        if (trace_thread_process(trace, row)->rank != NO_RANK)
            map_intern(&ranks, &trace_thread_process(trace, row)->rank);
    }
    if (thread_count == 1 && !(trace->abilities & TRACE_HAS_TIMELINE)) // Most merge their threads.
        return;
    append_count(out, ranks.count > 1 ? ranks.count : 0, "rank", "ranks");
    append_count(out, processes.count, "process", "processes");
    append_count(out, thread_count, "thread", "threads");
    append_count(out, summary->device_count, "device", "devices");
}

static void append_samples(struct buffer *out, int64_t count)
{
    buffer_format(out, "%s sample%s", units_count(count).text, units_plural(count));
}

string_id state_overview(const struct summary *summary)
{
    const struct trace *trace = summary->trace;
    SCOPED(buffer) text = {0};
    SCOPED(buffer) contents = {0};
    append_contents(&contents, summary);
    if (trace->detailed_rank != NO_RANK)
        buffer_format(&text, "%zu ranks. Rank %d in detail (--rank picks another), ",
                      trace->rank_count, trace->detailed_rank);
    if (!(trace->abilities & TRACE_HAS_TIMELINE))
        append_samples(&text, stack_quality_measure(trace).samples);
    else if (trace->selected.count)
        buffer_format(&text, "%s selected of %s", units_duration(summary->run_ns).text,
                      units_duration(trace->end_ns - trace->start_ns).text);
    else
        buffer_append_text(&text, units_duration(summary->run_ns).text);
    buffer_format(&text, "%s%s", contents.size ? ": " : "", buffer_text(&contents));
    return trace_intern(trace, buffer_text(&text));
}

static int64_t count_of(const struct trace *trace, const char *name)
{
    const struct argument *fact = trace_fact(trace, name);
    return fact && fact->type != VALUE_TEXT && fact->type != VALUE_REAL ? fact->integer : 0;
}

static const char *text_of(const struct trace *trace, const char *name)
{
    const struct argument *fact = trace_fact(trace, name);
    return fact && fact->type == VALUE_TEXT ? trace_text(trace, fact->text) : "";
}

static void append_losses(struct buffer *out, const struct summary *summary)
{
    const struct trace *trace = summary->trace;
    int64_t lost = count_of(trace, "lost_events"), skipped = count_of(trace, "skipped_events");
    bool is_damaged = false;
    VECTOR_EACH (warning, &trace->warnings)
        is_damaged |= warning->is_damage;
    if (trace_fact(trace, "complete") && !count_of(trace, "complete"))
        buffer_append_text(out, "the file is cut short; ");
    if (lost)
        buffer_format(out, "%s event%s lost; ", units_count(lost).text, units_plural(lost));
    if (skipped)
        buffer_format(out, "%s event%s skipped; ", units_count(skipped).text,
                      units_plural(skipped));
    if (!out->size)
        buffer_append_text(out, is_damaged ? "the file has damage (see the warnings); "
                                           : "no events lost; ");
    if (summary->use.unlinked_operations)
        buffer_format(out, "%s of %s operations have no launch; ",
                      units_count(summary->use.unlinked_operations).text,
                      units_count(summary->use.operations).text);
}

static void append_sampling(struct buffer *out, const struct trace *trace)
{
    const char *name = text_of(trace, "sampler"), *probe_path = text_of(trace, "probe_path");
    struct stack_quality stacks = stack_quality_measure(trace);
    if (!isnan(stacks.complete_share))
        buffer_format(out, "%s of stacks complete; ", units_share(stacks.complete_share).text);
    if (stacks.unseen_share >= 1 && *name)
        buffer_append_text(out, "no stack was seen, so record for longer or at a higher --rate; ");
    else if (stacks.unseen_share >= 0.05)
        buffer_format(out, "%s of thread time has no stack; ",
                      units_share(stacks.unseen_share).text);
    if (!strcmp(name, "off")) {
        buffer_append_text(out, "threads were not sampled; ");
    } else if (*name) {
        buffer_format(out, "sampled by %s", name);
        if (trace->sample_period_ns)
            buffer_format(out, " at %.0f Hz", share_of(SECOND_NS, trace->sample_period_ns));
        if (count_of(trace, "running_period_ns"))
            buffer_format(out, " (running threads at %.0f Hz)",
                          share_of(SECOND_NS, count_of(trace, "running_period_ns")));
        buffer_append_text(out, strcmp(name, "ptrace") ? "; " : ", which pauses running threads; ");
    }
    if (*probe_path)
        buffer_format(out, "probes by %s%s; ", probe_path,
                      strstr(probe_path, "ptrace") ? ", which stops a thread at each hit" : "");
}

string_id state_quality(const struct summary *summary)
{
    SCOPED(buffer) text = {0};
    append_losses(&text, summary);
    append_sampling(&text, summary->trace);
    const char *clauses = buffer_text(&text);
    return trace_intern_format(summary->trace, "%c%.*s.", toupper((unsigned char)*clauses),
                               (int)(text.size - strlen("; ") - 1), clauses + 1);
}

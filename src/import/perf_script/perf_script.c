// The text that `perf script` prints: a header for each sample, and then its frames.
#include "base/clock.h"
#include "base/text.h"
#include "codec/demangle.h"
#include "import/lines.h"
#include "import/perf_script/syntax.h"
#include "import/tally.h"

#define PERIOD_LIMIT_NS (3600 * SECOND_NS)

struct sample {
    int64_t time_ns, period, offset;
    uint32_t thread;
    stack_id stack;
};

struct reader {
    struct trace *trace;
    VECTOR(struct sample) samples;
    VECTOR(struct frame) frames; // Of the last sample, innermost first.
    bool is_in_sample, is_wanted;
    string_id event;      // Of the first sample. Samples of other events cannot be added to it.
    struct map functions; // A symbol to its readable name.
};

static void reader_deinit(struct reader *reader)
{
    VECTOR_FREE(&reader->samples);
    VECTOR_FREE(&reader->frames);
    map_deinit(&reader->functions);
}

static bool is_indented(const char *line)
{
    return *line == ' ' || *line == '\t';
}

// The module must stand apart, or Python's "def f(x)" would be an address and a symbol.
static bool is_full_frame(char *text)
{
    struct perf_frame frame;
    return strstr(text, " (") && perf_parse_frame(text, &frame);
}

// The fewer fields `-F` left in a header, the more its frames must look like perf's.
static bool recognizes(const uint8_t *bytes, size_t size)
{
    SCOPED(head_lines) head = {0};
    bool follows_timed = false, follows_untimed = false;
    if (!head_lines_init(&head, bytes, size))
        return false;
    for (char *line; (line = lines_next(&head.lines));) {
        struct perf_header header;
        struct perf_frame frame;
        if (is_indented(line) &&
            ((follows_timed && *line == '\t' && perf_parse_frame(line, &frame)) ||
             ((follows_timed || follows_untimed) && is_full_frame(line))))
            return true;
        follows_timed = *line != '#' && perf_parse_timed_header(line, &header);
        if (follows_timed && header.tid != NO_NUMBER &&
            (*header.event || is_full_frame(header.rest)))
            return true;
        follows_untimed = *line != '#' && perf_parse_untimed_header(line, &header);
    }
    return false;
}

static void end_sample(struct reader *reader)
{
    struct stacks *stacks = reader->trace->stacks;
    while (reader->frames.count) {
        frame_id frame = stacks_intern_frame(stacks, reader->frames.items[--reader->frames.count]);
        VECTOR_LAST(&reader->samples)->stack =
            stacks_push(stacks, VECTOR_LAST(&reader->samples)->stack, frame);
    }
    reader->is_in_sample = false;
}

// Where a function starts is not printed, so all of a module's nameless frames go by one name.
static string_id function_name(struct reader *reader, const struct perf_frame *frame)
{
    const struct trace *trace = reader->trace;
    if (!*frame->symbol && *frame->module == '[')
        return trace_intern(trace, frame->module);
    if (!*frame->symbol)
        return trace_intern_format(trace, "[%s]",
                                   *frame->module ? text_base_name(frame->module) : "unknown");
    string_id symbol = trace_intern(trace, frame->symbol);
    string_id *name = map_ensure(&reader->functions, &symbol);
    if (!*name) {
        SCOPED(buffer) readable = {0};
        demangle(&readable, frame->symbol, DEMANGLE_NAME);
        *name = trace_intern(trace, buffer_text(&readable));
    }
    return *name;
}

static bool read_frame(struct reader *reader, char *line)
{
    struct perf_frame frame;
    if (!perf_parse_frame(line, &frame))
        return false;
    if (reader->is_wanted)
        VECTOR_PUSH(&reader->frames, (struct frame){function_name(reader, &frame),
                                                    trace_intern(reader->trace, frame.module),
                                                    .is_inlined = frame.is_inlined});
    return true;
}

// Where perf knows no line it prints "module[address]" instead.
static bool read_source_line(struct reader *reader, char *line)
{
    const char *file;
    uint32_t number;
    bool is_inlined = strstr(line, " (inlined)");
    if (!perf_parse_source_line(line, &file, &number))
        return text_ends_with(line, "]");
    if (reader->frames.count) {
        VECTOR_LAST(&reader->frames)->file = trace_intern(reader->trace, file);
        VECTOR_LAST(&reader->frames)->line = number;
        VECTOR_LAST(&reader->frames)->is_inlined |= is_inlined;
    }
    return true;
}

static uint32_t add_thread(struct trace *trace, const struct perf_header *header)
{
    // Every processor's idle thread has the id 0.
    bool is_idle = header->tid == 0 && header->processor != NO_NUMBER;
    string_id name = trace_intern(trace, header->command),
              key = header->tid == NO_NUMBER ? name : 0;
    if (is_idle)
        key = name =
            trace_intern_format(trace, "%s/%lld", header->command, (long long)header->processor);
    uint32_t process = trace_add_process(trace, header->pid, 0);
    uint32_t thread = trace_add_thread(trace, process, header->tid, key);
    trace->threads.items[thread].name = name;
    if (header->pid != NO_NUMBER &&
        (header->pid == header->tid || !trace->processes.items[process].name))
        trace->processes.items[process].name = trace_intern(trace, header->command);
    return thread;
}

// A processor with two kinds of core has a cycle counter for each.
static bool counts_cycles(const char *event)
{
    return strstr(event, "cycles") && !strstr(event, "stalled");
}

static bool is_wanted_event(struct reader *reader, const char *event)
{
    if (!reader->samples.count)
        reader->event = trace_intern(reader->trace, event);
    const char *wanted = trace_text(reader->trace, reader->event);
    if (!strcmp(event, wanted) || (counts_cycles(event) && counts_cycles(wanted)))
        return true;
    AUTO_FREE char *message =
        memory_format("samples of events other than %s were left out", wanted);
    trace_remark(reader->trace, message, 1);
    return false;
}

static void begin_sample(struct reader *reader, const struct perf_header *header, int64_t offset)
{
    end_sample(reader);
    reader->is_in_sample = true;
    bool is_record =
        text_starts_with(*header->event ? header->event : header->rest, "PERF_RECORD_");
    const char *lost = is_record ? strstr(header->rest, "lost ") : NULL;
    if (lost)
        trace_count_fact(reader->trace, "lost_events",
                         (uint32_t)strtoul(lost + strlen("lost "), NULL, 10));
    reader->is_wanted = !is_record && is_wanted_event(reader, header->event);
    if (!reader->is_wanted)
        return;
    VECTOR_PUSH(&reader->samples, (struct sample){header->time_ns, header->period, offset,
                                                  add_thread(reader->trace, header)});
    read_frame(reader, header->rest);
}

static bool read_line(struct reader *reader, char *line, int64_t offset)
{
    struct perf_header header;
    bool may_be_frame = reader->is_in_sample && is_indented(line);
    if (*line == '#' || !line[strspn(line, " \t")]) {
        end_sample(reader);
        return true;
    }
    if ((*line == '\t' || !perf_parse_timed_header(line, &header)) &&
        (may_be_frame || !perf_parse_untimed_header(line, &header)))
        return may_be_frame && (read_frame(reader, line) || read_source_line(reader, line));
    begin_sample(reader, &header, offset);
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->offset, b->offset);
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

// The median time between a thread's samples; 0 if no thread has two.
static int64_t usual_interval_ns(const struct reader *reader)
{
    AUTO_VECTOR VECTOR(int64_t) gaps_ns = {0};
    VECTOR_EACH (sample, &reader->samples)
        if (sample > reader->samples.items && sample[-1].thread == sample->thread)
            VECTOR_PUSH(&gaps_ns, sample->time_ns - sample[-1].time_ns);
    VECTOR_SORT(&gaps_ns, compare_times);
    return gaps_ns.count ? gaps_ns.items[gaps_ns.count / 2] : 0;
}

// What one sample stands for, or 0 if that is not time. Clocks state it, as their period.
static int64_t find_period_ns(struct reader *reader, bool *is_stated)
{
    const char *event = trace_text(reader->trace, reader->event);
    *is_stated = strstr(event, "cpu-clock") || strstr(event, "task-clock");
    if (!*is_stated && !counts_cycles(event))
        return 0;
    VECTOR_EACH (sample, &reader->samples) {
        if (sample->time_ns == NO_NUMBER)
            return 0;
        *is_stated &= sample->period > 0 && sample->period <= PERIOD_LIMIT_NS;
    }
    int64_t period_ns = *is_stated ? reader->samples.items[0].period : usual_interval_ns(reader);
    return period_ns <= PERIOD_LIMIT_NS ? period_ns : 0;
}

// A sample stands for the period before it, moved later if need be so as not to overlap the last.
static void add_activities(struct reader *reader)
{
    struct trace *trace = reader->trace;
    SCOPED(tally) tally = {trace};
    bool is_stated;
    VECTOR_SORT(&reader->samples, compare_samples);
    trace->sample_period_ns = find_period_ns(reader, &is_stated);
    VECTOR_EACH (sample, &reader->samples) {
        struct activity activity = {.samples = 1, .thread = sample->thread, .stack = sample->stack};
        int64_t length_ns = 1;
        if (trace->sample_period_ns) {
            length_ns = is_stated ? sample->period : trace->sample_period_ns;
            activity.start_ns = sample->time_ns - length_ns;
            activity.state = STATE_RUNNING;
        }
        tally_add(&tally, activity, length_ns, sample->offset);
    }
    if (trace->sample_period_ns)
        trace->abilities = TRACE_HAS_TIMELINE | TRACE_HAS_DURATIONS;
    if (trace->sample_period_ns && !is_stated)
        trace_remark(trace,
                     "times are estimates: each sample counts for the usual time between two", 0);
}

static struct error *read_perf_script(struct input *input, const struct import_options *options,
                                      struct trace *trace)
{
    SCOPED(lines) lines = {input, options};
    SCOPED(reader) reader = {trace, .functions = MAP_OF(string_id, string_id)};
    for (char *line; (line = lines_next(&lines));)
        if (!read_line(&reader, line, lines.offset))
            trace_note_damage(trace, "lines that are neither a sample nor a frame were skipped", 1,
                              lines.offset);
    end_sample(&reader);
    TRY(lines_check(&lines));
    if (!reader.samples.count)
        return error_new("the output of perf script holds no samples");
    if (reader.event)
        trace_set_text_fact(trace, "event", trace_text(trace, reader.event));
    add_activities(&reader);
    return NULL;
}

const struct importer perf_script_importer = {
    .name = "perf-script",
    .description = "the text of 'perf script'",
    .recognizes = recognizes,
    .read = read_perf_script,
};

// The printed tree, which is what gets pasted into bug reports:
//
//     Thread: 1 (bakery) - 10 samples
//
//     + 100.00% main
//      + 70.00% bake
//      |+ 50.00% heat_
//      |         oven
//
// Each level is indented by one character, or by two in older versions.
#include "base/text.h"
#include "import/gdbpmp/forms.h"
#include "import/lines.h"
#include "import/tally.h"

#include <math.h>

// Two decimals of a percentage tell counts apart only up to this total.
enum { EXACT_TOTAL_LIMIT = 10000, COUNT_DIGIT_LIMIT = 15 };

static const char digits[] = "0123456789", indentation[] = " |";

struct heading {
    const char *number, *name;
    bool is_tid; // uwpmp prints the kernel's id, and no colon.
    int64_t samples;
};

struct node_line {
    size_t indent, name_column;
    double percent;
};

struct open_node {
    size_t indent;
    stack_id stack;
    int64_t samples; // Less those of the children so far.
};

struct reader {
    struct trace *trace;
    struct tally tally;
    uint32_t thread;
    int64_t total;
    VECTOR(struct open_node) open; // The thread itself comes first; empty before any heading.
    struct node_line last;         // Its name may go on, so it is added only at the next line.
    struct buffer name;
};

static void reader_deinit(struct reader *reader)
{
    tally_deinit(&reader->tally);
    VECTOR_FREE(&reader->open);
    buffer_deinit(&reader->name);
}

// Cuts the line up if it is one.
static bool parse_heading(char *line, struct heading *heading)
{
    if (!text_starts_with(line, "Thread") || !text_ends_with(line_trim(line), " samples"))
        return false;
    char *number = line + strlen("Thread"), *end = NULL;
    heading->is_tid = *number != ':';
    number += strspn(number, ": ");
    char *open = number + strspn(number, digits);
    for (char *found = open; (found = strstr(found, ") - ")); found++)
        end = found;
    size_t count = end ? strspn(end + strlen(") - "), digits) : 0;
    if (open == number || !text_starts_with(open, " (") || !count || count > COUNT_DIGIT_LIMIT)
        return false;
    heading->samples = strtoll(end + strlen(") - "), NULL, 10);
    heading->number = number;
    heading->name = open + strlen(" (");
    *open = *end = 0;
    return true;
}

static bool parse_node(const char *line, struct node_line *node)
{
    char *end;
    node->indent = strspn(line, indentation);
    if (!text_starts_with(line + node->indent, "+ "))
        return false;
    node->percent = strtod(line + node->indent + 2, &end);
    node->name_column = (size_t)(end - line) + strlen("% ");
    return text_starts_with(end, "% ") && node->percent >= 0 && node->percent <= 100;
}

bool gdbpmp_is_printed(const uint8_t *bytes, size_t size)
{
    SCOPED(head_lines) head = {0};
    struct heading heading;
    struct node_line node;
    bool has_heading = false;
    if (!memmem(bytes, size, " samples", strlen(" samples")) ||
        !head_lines_init(&head, bytes, size))
        return false;
    for (char *line; (line = lines_next(&head.lines));) {
        if (has_heading && parse_node(line, &node))
            return true;
        has_heading |= parse_heading(line, &heading);
    }
    return false;
}

static void close_nodes(struct reader *reader, size_t indent)
{
    while (reader->open.count && VECTOR_LAST(&reader->open)->indent >= indent) {
        struct open_node node = reader->open.items[--reader->open.count];
        int64_t samples = node.samples > 0 ? node.samples : 0; // Rounding can leave less.
        tally_add(
            &reader->tally,
            (struct activity){.samples = samples, .thread = reader->thread, .stack = node.stack},
            samples, -1);
    }
}

static void add_last_node(struct reader *reader)
{
    struct stacks *stacks = reader->trace->stacks;
    if (!reader->last.name_column)
        return;
    close_nodes(reader, reader->last.indent + 1);
    struct open_node *parent = VECTOR_LAST(&reader->open);
    struct frame frame = {trace_intern(reader->trace, line_trim(buffer_text(&reader->name)))};
    int64_t samples = llround(reader->last.percent * (double)reader->total / 100);
    parent->samples -= parent->samples > 0 ? samples : 0;
    VECTOR_PUSH(&reader->open, (struct open_node){reader->last.indent + 1,
                                                  stacks_push(stacks, parent->stack,
                                                              stacks_intern_frame(stacks, frame)),
                                                  samples});
    reader->last.name_column = reader->name.size = 0;
}

static void begin_thread(struct reader *reader, const struct heading *heading)
{
    struct trace *trace = reader->trace;
    close_nodes(reader, 0);
    reader->thread =
        trace_add_thread(trace, trace_add_process(trace, NO_NUMBER, 0),
                         heading->is_tid ? strtoll(heading->number, NULL, 10) : NO_NUMBER,
                         trace_intern(trace, heading->number));
    trace->threads.items[reader->thread].name = trace_intern(trace, heading->name);
    reader->total = heading->samples;
    VECTOR_PUSH(&reader->open, (struct open_node){.samples = heading->samples});
    if (heading->samples > EXACT_TOTAL_LIMIT)
        trace_remark(trace, "counts are worked out from rounded percentages", 0);
}

// Whatever comes before the first heading is progress text.
static bool read_line(struct reader *reader, char *line)
{
    struct heading heading;
    struct node_line node;
    size_t column = reader->last.name_column;
    if (column && strspn(line, indentation) >= column) {
        buffer_append_text(&reader->name, line + column);
        return true;
    }
    add_last_node(reader);
    if (parse_heading(line, &heading)) {
        begin_thread(reader, &heading);
    } else if (reader->open.count && parse_node(line, &node)) {
        reader->last = node;
        buffer_append_text(&reader->name, line + node.name_column);
    } else {
        return !reader->open.count || !*line_trim(line);
    }
    return true;
}

struct error *gdbpmp_read_printed(struct input *input, const struct import_options *options,
                                  struct trace *trace)
{
    SCOPED(lines) lines = {input, options};
    SCOPED(reader) reader = {trace, {trace}};
    for (char *line; (line = lines_next(&lines));)
        if (!read_line(&reader, line))
            trace_note_damage(trace, "lines that are not part of a tree were skipped", 1,
                              lines.offset);
    add_last_node(&reader);
    close_nodes(&reader, 0);
    return lines_check(&lines);
}

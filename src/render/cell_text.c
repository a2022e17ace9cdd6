#include "render/cell_text.h"

#include "analysis/short_name.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define CALLED_BY " <- "

static void append_arguments(struct buffer *out, const struct table *table, arguments_id id)
{
    struct argument_list arguments = trace_arguments(table->trace, id);
    for (size_t i = 0; i < arguments.count; i++) {
        buffer_append_text(out, i ? " " : "");
        cell_append_text(out, table, "", cell_text(arguments.items[i].name));
        buffer_append_byte(out, '=');
        cell_append_text(out, table, "", cell_value(table, &arguments.items[i]));
    }
}

static struct figure time_figure(const struct trace *trace, int64_t time_ns)
{
    return trace->abilities & TRACE_HAS_STEPS ? units_count(time_ns) : units_duration(time_ns);
}

void cell_append_text(struct buffer *out, const struct table *table, const char *name,
                      struct cell cell)
{
    switch (cell.type) {
    case CELL_NULL:
    case CELL_STACK:
        buffer_append_text(out, "-");
        break;
    case CELL_BOOLEAN:
        buffer_append_text(out, cell.integer ? "yes" : "no");
        break;
    case CELL_INTEGER:
        buffer_format(out, "%" PRId64, cell.integer);
        break;
    case CELL_COUNT:
        buffer_append_text(out, units_count(cell.integer).text);
        break;
    case CELL_DURATION:
        if (!strcmp(name, "at_ns")) // Three digits would not tell one moment from the next.
            buffer_format(out, "%.6f s", (double)cell.integer / 1e9);
        else
            buffer_append_text(out, time_figure(table->trace, cell.integer).text);
        break;
    case CELL_BYTES:
        buffer_format(out, "%s%s", units_bytes(cell.integer).text,
                      text_ends_with(name, "_per_second") ? "/s" : "");
        break;
    case CELL_ADDRESS:
        buffer_format(out, "0x%" PRIx64, (uint64_t)cell.integer);
        break;
    case CELL_REAL:
        buffer_format(out, fabs(cell.real) >= 1e3 && fabs(cell.real) < 1e15 ? "%.0f" : "%.4g",
                      cell.real);
        break;
    case CELL_SHARE:
        buffer_append_text(out, units_share(cell.real).text);
        break;
    case CELL_TEXT:
        text_append_printable(out, trace_text(table->trace, cell.text),
                              string_pool_length(table->trace->strings, cell.text));
        break;
    case CELL_ARGUMENTS:
        append_arguments(out, table, cell.arguments);
        break;
    }
}

struct stack_style {
    bool is_brief; // Of the frames inside the site, only the innermost and the way in are shown.
    size_t name_width;
};

static void append_frame(struct buffer *out, const struct trace *trace, struct frame frame,
                         bool has_place, size_t width)
{
    SCOPED(buffer) place = {0};
    name_shorten(out, trace_text(trace, frame.function), width);
    if (has_place && frame.file) {
        frame_append_place(&place, trace, frame);
        buffer_append_text(out, " (");
        name_shorten(out, buffer_text(&place), width);
        buffer_append_text(out, ")");
    }
}

// Returns whether it reached the site before it ran out of width.
static bool append_frames(struct buffer *out, struct user_code *code, stack_id stack,
                          struct stack_style style, size_t width)
{
    const struct trace *trace = code->trace;
    stack_id site = user_code_site(code, stack);
    bool has_skipped = false;
    for (stack_id at = stack; at; at = stacks_node(trace->stacks, at).parent) {
        struct stack_node node = stacks_node(trace->stacks, at);
        if (at != site && user_code_owner(code, node.frame) == CODE_PLUMBING)
            continue;
        if (style.is_brief && out->size && at > site && node.parent != site) {
            has_skipped = true;
            continue;
        }
        size_t size_before = out->size;
        buffer_append_text(out, !out->size    ? ""
                                : has_skipped ? CALLED_BY "…" CALLED_BY
                                              : CALLED_BY);
        has_skipped = false;
        append_frame(out, trace, stacks_frame(trace->stacks, node.frame), at == site,
                     style.name_width);
        if (name_width(buffer_text(out)) + (node.parent ? strlen(CALLED_BY) + 1 : 0) > width &&
            size_before) {
            out->size = size_before;
            buffer_append_text(out, CALLED_BY "…");
            return at < site;
        }
    }
    return true;
}

void stack_append_text(struct buffer *out, struct user_code *code, stack_id stack, size_t width)
{
    const struct stack_style styles[] = {{false, MAX(width / 2, 60)},
                                         {true, MAX(width / 2, 60)},
                                         {true, MAX(width / 3, 16)},
                                         {true, MAX(width / 5, 12)}};
    SCOPED(buffer) text = {0};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        text.size = 0;
        if (append_frames(&text, code, stack, styles[i], width))
            break;
    }
    name_cut(out, stack ? buffer_text(&text) : "(no stack)", width);
}

void line_append_padded(struct buffer *line, const char *text, size_t width, bool is_right_aligned)
{
    int padding = (int)(width - MIN(width, name_width(text)));
    buffer_format(line, "%*s%s%*s", is_right_aligned ? padding : 0, "", text,
                  is_right_aligned ? 0 : padding, "");
}

void line_print(FILE *stream, struct buffer *line, enum text_style style,
                const struct render_options *options)
{
    static const char *const codes[] = {"", "\033[1m", "\033[2m", "\033[33m"};
    bool is_styled = options->has_color && style != STYLE_PLAIN;
    while (line->size && line->bytes[line->size - 1] == ' ')
        line->size--;
    fprintf(stream, "%s%s%s\n", is_styled ? codes[style] : "", buffer_text(line),
            is_styled ? "\033[0m" : "");
    line->size = 0;
}

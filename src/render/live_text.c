#include "render/live_text.h"

#include "analysis/durations.h"
#include "analysis/names/short_name.h"
#include "base/units.h"
#include "render/cell_text.h"

#include <inttypes.h>
#include <sys/param.h>

enum { THREAD_NAME_WIDTH = 15, LEAST_NAME_WIDTH = 20, BLOCK_HEADING_LINES = 2, GAP_WIDTH = 2 };

void render_live_line(FILE *stream, const char *text, bool is_bold,
                      const struct render_options *options)
{
    SCOPED(buffer) line = {0};
    name_cut(&line, text, options->width);
    line_print(stream, &line, is_bold ? STYLE_BOLD : STYLE_PLAIN, options);
}

static void append_if_it_fits(struct buffer *line, const char *text, size_t width)
{
    if (*text && name_width(buffer_text(line)) + GAP_WIDTH + name_width(text) <= width)
        buffer_format(line, "%*s%s", GAP_WIDTH, "", text);
}

// "relax <- launch  train.c:77  400 x 900 us"
static void append_site(struct buffer *line, const struct trace *trace, const struct finding *site,
                        size_t width)
{
    size_t room = width - MIN(width, name_width(buffer_text(line)));
    for (size_t i = 0; i < FINDING_NAME_LIMIT && site->names[i]; i++) {
        buffer_append_text(line, i ? " <- " : "");
        name_shorten(line, trace_text(trace, site->names[i]), MAX(room / 2, LEAST_NAME_WIDTH));
    }
    const char *detail = trace_text(trace, site->detail);
    detail = strcmp(detail, "running") ? detail : "";
    // What it was doing tells more than its place, so the place gives way first.
    append_if_it_fits(line, trace_text(trace, site->place),
                      width - MIN(width, *detail ? GAP_WIDTH + name_width(detail) : 0));
    append_if_it_fits(line, detail, SIZE_MAX);
    append_if_it_fits(line, trace_text(trace, site->breakdown), width);
}

static void print_section(FILE *stream, const struct trace *trace,
                          const struct finding_section *section, size_t row_count,
                          const struct render_options *options)
{
    fputc('\n', stream);
    render_live_line(stream, trace_text(trace, section->heading), true, options);
    for (size_t i = 0; i < row_count; i++) {
        SCOPED(buffer) line = {0};
        buffer_format(&line, "%7s  ", units_share(section->findings.items[i].share).text);
        append_site(&line, trace, &section->findings.items[i], options->width);
        render_live_line(stream, buffer_text(&line), false, options);
    }
}

static void print_thread(FILE *stream, const struct live_summary *live,
                         const struct thread_load *load, const struct render_options *options)
{
    const struct thread *thread = &live->trace->threads.items[load->thread];
    const int64_t times_ns[] = {load->times.running_ns, load->times.runnable_ns,
                                load->times.blocked_ns};
    SCOPED(buffer) name = {0};
    SCOPED(buffer) line = {0};
    name_cut(&name, trace_text(live->trace, thread->name), THREAD_NAME_WIDTH);
    buffer_format(&line, "%7" PRId64 "  ", thread->tid);
    line_append_padded(&line, buffer_text(&name), THREAD_NAME_WIDTH, false);
    for (size_t i = 0; i < COUNT_OF(times_ns); i++)
        buffer_format(&line, " %4.0f%%", 100 * share_of(times_ns[i], live->length_ns));
    buffer_append_text(&line, "  ");
    append_site(&line, live->trace, &load->site, options->width);
    render_live_line(stream, buffer_text(&line), false, options);
}

static void print_threads(FILE *stream, const struct live_summary *live, size_t row_count,
                          const struct render_options *options)
{
    size_t count = live->threads.count;
    size_t shown = row_count < count && row_count > 1 ? row_count - 1 : row_count;
    fputc('\n', stream);
    render_live_line(stream, "    TID  THREAD            RUN READY BLOCK  MOSTLY IN", true,
                     options);
    for (size_t i = 0; i < shown; i++)
        print_thread(stream, live, &live->threads.items[i], options);
    AUTO_FREE char *rest =
        memory_format("         and %s more", units_count((int64_t)(count - shown)).text);
    if (shown < row_count)
        render_live_line(stream, rest, false, options);
}

// Deals out the lines in turn. The first block is the threads', and the rest are the sections.
static void share_lines(const struct live_summary *live, size_t line_count, size_t *row_counts)
{
    const struct findings *findings = &live->findings;
    for (bool was_dealt = true; was_dealt;) {
        was_dealt = false;
        for (size_t block = 0; block <= findings->sections.count; block++) {
            size_t wanted =
                block ? findings->sections.items[block - 1].findings.count : live->threads.count;
            size_t cost = row_counts[block] ? 1 : 1 + BLOCK_HEADING_LINES;
            if (row_counts[block] == wanted || cost > line_count)
                continue;
            row_counts[block]++;
            line_count -= cost;
            was_dealt = true;
        }
    }
}

void render_live_text(FILE *stream, const struct live_summary *live,
                      const struct render_options *options)
{
    const struct findings *findings = &live->findings;
    AUTO_FREE size_t *row_counts = memory_new(findings->sections.count + 1, sizeof *row_counts);
    share_lines(live, options->row_limit, row_counts);
    if (row_counts[0])
        print_threads(stream, live, row_counts[0], options);
    for (size_t i = 0; i < findings->sections.count; i++)
        if (row_counts[i + 1])
            print_section(stream, live->trace, &findings->sections.items[i], row_counts[i + 1],
                          options);
}

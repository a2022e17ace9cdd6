#include "analysis/summary/wording.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"

#include <assert.h>
#include <inttypes.h>

struct writer {
    const struct trace *trace;
    const struct named_value *const *lists;
    const char *at; // The rest of the template.
    struct buffer *out;
};

static struct cell find_value(const struct writer *writer, const char *name, size_t length)
{
    for (const struct named_value *const *list = writer->lists; *list; list++)
        for (const struct named_value *given = *list; given->name; given++)
            if (!strncmp(given->name, name, length) && !given->name[length])
                return given->value;
    assert(!"a template names a value that was not given");
    return cell_null();
}

static void append_value(struct buffer *out, const struct trace *trace, struct cell value)
{
    if (value.type == CELL_TEXT)
        buffer_append_text(out, trace_text(trace, value.text));
    else if (value.type == CELL_SHARE)
        buffer_append_text(out, units_share(value.real).text);
    else if (value.type == CELL_BYTES)
        buffer_append_text(out, units_bytes(value.integer).text);
    else if (value.type == CELL_COUNT)
        buffer_append_text(out, units_count(value.integer).text);
    else if (value.type == CELL_INTEGER)
        buffer_format(out, "%" PRId64, value.integer);
    else if (value.type == CELL_DURATION && trace->abilities & TRACE_HAS_DURATIONS)
        buffer_append_text(out, units_duration(value.integer).text);
    else if (value.type == CELL_DURATION)
        buffer_format(out, "%s sample%s", units_count(value.integer).text,
                      units_plural(value.integer));
    else
        assert(value.type == CELL_NULL);
}

static bool is_set(struct cell value)
{
    if (value.type == CELL_NULL || value.type == CELL_TEXT)
        return value.type == CELL_TEXT;
    return value.type == CELL_SHARE ? value.real > 0 : value.integer != 0;
}

// Reads what follows a '{'. Returns false if its value is lacking.
static bool fill_value(struct writer *writer)
{
    bool is_condition = *writer->at == '?';
    const char *name = writer->at + is_condition, *end = name + strcspn(name, ":}");
    struct cell value = find_value(writer, name, (size_t)(end - name));
    assert(*end == '}' || text_starts_with(end, ":s}"));
    writer->at = strchr(end, '}') + 1;
    if (is_condition)
        return is_set(value);
    if (*end == ':')
        buffer_append_text(writer->out, units_plural(value.integer));
    else
        append_value(writer->out, writer->trace, value);
    return value.type != CELL_NULL;
}

static bool fill_choice(struct writer *writer);

// Reads what follows a '['.
static void fill_brackets(struct writer *writer)
{
    bool has_chosen = false;
    do {
        size_t start = writer->out->size;
        if (fill_choice(writer) && !has_chosen)
            has_chosen = true;
        else
            writer->out->size = start;
        assert(*writer->at);
    } while (*writer->at++ == '|');
}

// Reads to the end of one choice, or of the template. Returns false if a value is lacking.
static bool fill_choice(struct writer *writer)
{
    bool is_whole = true;
    while (*writer->at && *writer->at != '|' && *writer->at != ']') {
        char next = *writer->at++;
        if (next == '{')
            is_whole &= fill_value(writer);
        else if (next == '[')
            fill_brackets(writer);
        else
            buffer_append_byte(writer->out, (uint8_t)next);
    }
    return is_whole;
}

string_id wording_fill(const struct trace *trace, const char *template,
                       const struct named_value *const *lists)
{
    SCOPED(buffer) text = {0};
    struct writer writer = {.trace = trace, .lists = lists, .at = template, .out = &text};
    fill_choice(&writer);
    assert(!*writer.at);
    return trace_intern(trace, buffer_text(&text));
}

#include "export/json_output.h"

#include "codec/json_text.h"

#include <inttypes.h>

void json_output_string(struct buffer *out, const struct trace *trace, string_id text)
{
    json_append_string(out, trace_text(trace, text), string_pool_length(trace->strings, text));
}

void json_output_value(struct buffer *out, const struct trace *trace, const struct argument *value)
{
    switch (value->type) {
    case VALUE_NULL:
        buffer_append_text(out, "null");
        break;
    case VALUE_BOOLEAN:
        buffer_append_text(out, value->integer ? "true" : "false");
        break;
    case VALUE_INTEGER:
        buffer_format(out, "%" PRId64, value->integer);
        break;
    case VALUE_UNSIGNED:
        buffer_format(out, "%" PRIu64, (uint64_t)value->integer);
        break;
    case VALUE_ADDRESS:
        buffer_format(out, "\"0x%" PRIx64 "\"", (uint64_t)value->integer);
        break;
    case VALUE_REAL:
        json_append_real(out, value->real);
        break;
    case VALUE_TEXT:
        json_output_string(out, trace, value->text);
        break;
    case VALUE_JSON:
        buffer_append_text(out, value->text ? trace_text(trace, value->text) : "null");
        break;
    }
}

void json_output_arguments(struct buffer *out, const struct trace *trace, struct argument_list list)
{
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < list.count; i++) {
        if (i)
            buffer_append_byte(out, ',');
        json_output_string(out, trace, list.items[i].name);
        buffer_append_byte(out, ':');
        json_output_value(out, trace, &list.items[i]);
    }
    buffer_append_byte(out, '}');
}

void json_output_flush(struct buffer *out, FILE *stream)
{
    if (out->size)
        fwrite(out->bytes, 1, out->size, stream);
    out->size = 0;
}

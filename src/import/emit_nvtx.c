#include "import/emit_nvtx.h"

#include "base/text.h"
#include "model/meanings.h"

#include <string.h>

static const char SEPARATOR[] = ", ";

// Returns where the details begin, with their separator, and sets the length of their first label.
static const char *find_details(const char *text, size_t length, size_t *label_length)
{
    static const char *const labels[] = {", seq = ", ", op_id = "};
    const char *end = text + length;
    for (const char *at = text; at < end && (at = memchr(at, ',', (size_t)(end - at))); at++) {
        for (size_t i = 0; i < COUNT_OF(labels); i++) {
            *label_length = strlen(labels[i]);
            if ((size_t)(end - at) >= *label_length && !memcmp(at, labels[i], *label_length))
                return at;
        }
    }
    return NULL;
}

// This is asked of every text of a recording, so the rest must look the part as well: a command
// line may well hold "batch, seq = x.shape".
static bool is_all_details(const char *at, const char *end)
{
    static const char *const words[] = {"seq", "op_id", "sizes", "input_op_ids"};
    while (at < end) {
        size_t step = *at && strchr("0123456789-,= []()", *at);
        for (size_t i = 0; !step && i < COUNT_OF(words); i++) {
            size_t length = strlen(words[i]);
            if ((size_t)(end - at) >= length && !memcmp(at, words[i], length))
                step = length;
        }
        if (!step)
            return false;
        at += step;
    }
    return true;
}

size_t emit_nvtx_needed_length(const char *text, size_t length)
{
    size_t label_length;
    const char *details = find_details(text, length, &label_length);
    return details && is_all_details(details, text + length)
               ? (size_t)(details - text) + label_length
               : length;
}

bool emit_nvtx_name_span(struct trace *trace, const char *text, struct span *span,
                         const char **details)
{
    const char *found = find_details(text, strlen(text), &(size_t){0});
    if (!found)
        return false;
    span->name = string_pool_intern(trace->strings, text, (size_t)(found - text));
    if (span_meaning(trace, span).is_operator)
        span->kind = SPAN_OPERATOR;
    *details = found + strlen(SEPARATOR);
    return true;
}

struct argument emit_nvtx_argument(struct trace *trace, const char *details)
{
    return (struct argument){.name = trace_intern(trace, "details"),
                             .type = VALUE_TEXT,
                             .text = trace_intern(trace, details)};
}

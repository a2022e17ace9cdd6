// Any bytes as a span rule, applied to a few hits with an argument of each type.
#include "model/builder.h"
#include "passes/probe_spans.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *rule = memory_format("%.*s", (int)size, (const char *)bytes);
    SCOPED(trace) trace = {0};
    trace_init(&trace);
    uint32_t thread = trace_add_thread(&trace, trace_add_process(&trace, 1, 0), 1, 0);
    for (enum value_type type = VALUE_NULL; type <= VALUE_JSON; type++) {
        struct argument argument = {trace_intern(&trace, "n"), type, .integer = 1};
        struct mark mark = {type, thread, trace_intern(&trace, type % 2 ? "p:b" : "p:a"),
                            .arguments = trace_add_arguments(&trace, &argument, 1),
                            .kind = MARK_PROBE};
        VECTOR_PUSH(&trace.marks, mark);
    }
    error_free(probe_spans_add_rule(&trace, rule));
    probe_spans_pair(&trace);
    return 0;
}

#include "passes/probe_spans.h"

#include "sketch.h"
#include "tapset/known_probes.h"
#include "tapset/span_rule.h"

#include <inttypes.h>

// "a1 b2" is a hit of probe `p:a` whose argument `n` is 1, then one of `p:b`. A capital letter is a
// hit on a second thread. Hits are at times 0, 1, 2 and so on, and are added backwards.
static struct trace sketch_hits(const char *hits)
{
    struct trace trace = sketch_new();
    for (size_t time = (strlen(hits) + 1) / 3; time--;) {
        const char *hit = hits + 3 * time;
        struct argument number = {trace_intern(&trace, "n"), VALUE_INTEGER,
                                  .integer = hit[1] - '0'};
        struct mark mark = {(int64_t)time, sketch_thread(&trace, *hit < 'a' ? 2 : 1),
                            trace_intern_format(&trace, "p:%c", *hit | ' '),
                            .arguments = trace_add_arguments(&trace, &number, 1),
                            .kind = MARK_PROBE};
        VECTOR_PUSH(&trace.marks, mark);
    }
    return trace;
}

static void pair(struct trace *trace, const char *const *rules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_succeeds(probe_spans_add_rule(trace, rules[i]));
    probe_spans_pair(trace);
}

// "0-2" is a span that nests, "0~2" one that need not, and "0~" one that never closed.
static void assert_spans(const struct trace *trace, const char *wanted)
{
    SCOPED(buffer) found = {0};
    VECTOR_EACH (span, &trace->spans) {
        buffer_format(&found, "%s%" PRId64 "%c", found.size ? " " : "", span->start_ns,
                      span->flags & SPAN_IS_ASYNC ? '~' : '-');
        if (!(span->flags & SPAN_IS_UNCLOSED))
            buffer_format(&found, "%" PRId64, span->end_ns);
    }
    assert_string_equal(buffer_text(&found), wanted);
}

static void rules_pair_as_documented(void **state)
{
    static const char *const cases[][3] = {
        {"s: p:a -> p:b", "a0 a0 b0 b0 a0", "0-3 1-2 4~"},
        {"s: p:a -> p:b", "a0 A0 b0 B0", "0-2 1-3"},
        {"s:a->b by n", "a1 a2 a1 b1 b2 b1 a1 b1", "0~3 1~4 2~5 6~7"},
        {"s: a[n>=1 && n!=3] -> b[n==0x2] | c", "a0 a1 b1 b2 a3 a2 c0", "1-3 5-6"},
        {"s: a | b -> *:c[n<1.5]", "a0 b0 c2 c1 c0", "0-4 1-3"},
        {"p:s: a -> a", "a0 a0 a0", "0-1 1-2 2~"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(trace) trace = sketch_hits(cases[i][1]);
        pair(&trace, cases[i], 1);
        assert_spans(&trace, cases[i][2]);
    }
}

static void of_two_spans_that_cross_the_later_is_set_apart(void **state)
{
    SCOPED(trace) trace = sketch_hits("a0 c0 b0 a0 d0 b0");
    pair(&trace, (const char *[]){"s: a -> b", "t: c -> d"}, 2);
    assert_spans(&trace, "0-2 1~4 3-5");
}

static void a_given_rule_replaces_a_recorded_one_of_its_name(void **state)
{
    SCOPED(trace) trace = sketch_hits("a0 b0 c0");
    VECTOR_PUSH(&trace.span_rules, trace_intern(&trace, "s: a -> b"));
    VECTOR_PUSH(&trace.span_rules, trace_intern(&trace, "t: b -> c"));
    pair(&trace, (const char *[]){"s: a -> c"}, 1);
    assert_spans(&trace, "0-2 1-2");
}

static void thousands_of_recorded_rules_all_apply(void **state)
{
    SCOPED(trace) trace = sketch_hits("a0 b0");
    for (int i = 0; i < 5000; i++)
        VECTOR_PUSH(&trace.span_rules, trace_intern_format(&trace, "s%d: x%d -> y%d", i, i, i));
    VECTOR_PUSH(&trace.span_rules, trace_intern(&trace, "last: a -> p:b"));
    pair(&trace, NULL, 0);
    assert_spans(&trace, "0-1");
}

static void what_does_not_pair_is_told(void **state)
{
    SCOPED(trace) trace = sketch_hits("b0 b0 a0");
    pair(&trace, (const char *[]){"s: a -> b", "t: z -> b", "u: a -> b by m"}, 3);
    assert_int_equal(sketch_warning_count(&trace, "'s' that no hit had opened"), 2);
    assert_int_equal(sketch_warning_count(&trace, "'t' never opens"), 0);
    assert_int_equal(sketch_warning_count(&trace, "'u' needs an argument 'm'"), 0);
}

static void a_wrong_rule_is_refused_with_its_column(void **state)
{
    static const char *const cases[][2] = {
        {"a -> b", "column 1: expected the span's name"},
        {"s: a b", "column 6: expected '->'"},
        {"s: a[n] -> b", "column 7: expected one of"},
        {"s: a[n==\"x] -> b", "closing quote"},
        {"s: a -> b by", "after 'by'"},
        {"s: a -> b by n m", "column 16: expected the end"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(span_rule) rule = {0};
        assert_fails_with(span_rule_init(&rule, cases[i][0]), cases[i][1]);
    }
}

static void probes_pair_by_their_suffixes_when_both_are_recorded(void **state)
{
    static const char *const names[] = {"p:gc__start", "p:gc__done",  "p:io_begin", "p:io_end",
                                        "p:f__entry",  "p:restart",   "p:redone",   "q:f__return",
                                        "t.x.start",   "t.x.complete"};
    SCOPED(string_pool) probes = {0};
    SCOPED(buffer) found = {0};
    AUTO_VECTOR rule_text_list rules = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        string_pool_intern(&probes, names[i], strlen(names[i]));
    known_probes_pair(&probes, &rules);
    VECTOR_EACH (rule, &rules) {
        buffer_format(&found, "%s; ", *rule);
        free(*rule);
    }
    assert_string_equal(buffer_text(&found),
                        "p:gc: p:gc__start -> p:gc__done; p:io: p:io_begin -> p:io_end; "
                        "t.x: t.x.start -> t.x.complete; ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_pair_as_documented),
        cmocka_unit_test(of_two_spans_that_cross_the_later_is_set_apart),
        cmocka_unit_test(a_given_rule_replaces_a_recorded_one_of_its_name),
        cmocka_unit_test(thousands_of_recorded_rules_all_apply),
        cmocka_unit_test(what_does_not_pair_is_told),
        cmocka_unit_test(a_wrong_rule_is_refused_with_its_column),
        cmocka_unit_test(probes_pair_by_their_suffixes_when_both_are_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

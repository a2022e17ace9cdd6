// probe_rules.h: the span rules in force for one trace, and what each makes of a probe's hit.
#pragma once
#include "model/builder.h"
#include "tapset/span_rule.h"

struct applied_rule {
    struct span_rule parsed;
    string_id name, key;
    bool is_given; // At report time.
    bool has_opener;
    int64_t unopened_count;
    string_id missing_argument, missing_from; // The first that a probe lacked, and that probe.
    struct mark last_hit;
};

struct rule_match {
    uint32_t rule;
    VECTOR(const struct span_edge *) edges; // Those whose pattern fits the probe.
};

typedef VECTOR(struct rule_match) rule_match_list;

struct probe_rules {
    struct trace *trace;
    VECTOR(struct applied_rule) rules;
    struct map names;      // A set, numbered as the rules are.
    struct map by_pattern; // From a literal pattern, or 0 for any other, to the numbers of rules.
    struct map matches;    // From a mark's name and category to a `rule_match_list`.
};

// Of rules with one name, the last that was given counts.
void probe_rules_init(struct probe_rules *rules, struct trace *trace);
void probe_rules_deinit(struct probe_rules *rules);

// The rules that name the mark's probe. Valid until the next call.
const rule_match_list *probe_rules_match(struct probe_rules *rules, const struct mark *mark);

// A value that can be compared as bytes. Integers of all kinds are alike.
struct argument_key {
    int64_t type, bits;
};

struct rule_verdict {
    bool opens, closes;
    struct argument_key key;
};

// Hits must come in order of time.
struct rule_verdict probe_rules_judge(struct probe_rules *rules, const struct rule_match *match,
                                      const struct mark *mark);

// Tells the trace's reader of rules that fitted nothing, and of hits that did not pair.
void probe_rules_remark(const struct probe_rules *rules);

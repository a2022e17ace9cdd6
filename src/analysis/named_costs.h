// named_costs.h: time added up by a name, remembering which stack had the most of it.
#pragma once
#include "analysis/host/host_activity.h"
#include "analysis/names/user_code.h"
#include "analysis/path/critical_path.h"

struct cost_key {
    int32_t rank;
    uint32_t kind; // The caller's own.
    string_id name;
};

struct stack_cost {
    struct cost_key key;
    stack_id stack;
    int64_t time_ns, inferred_ns;
    size_t sequence; // Of two that cost the same, the one added first comes first.
};

struct named_cost {
    struct cost_key key;
    int64_t time_ns;
    int64_t inferred_ns;             // The part of it that came from inferred segments.
    const struct stack_cost *stacks; // At least one, costliest first.
    size_t stack_count;
};

struct named_costs {
    const struct trace *trace;
    struct user_code code;
    struct host_activity host;
    bool wants_symbols; // A site that has no symbol goes by its nearest caller that has one.
    struct map times;   // By key and stack.
    VECTOR(struct stack_cost) stacks;
    VECTOR(struct named_cost) totals; // Costliest first. Set by `named_costs_finish`.
};

void named_costs_init(struct named_costs *costs, const struct trace *trace);
void named_costs_deinit(struct named_costs *costs);

// A negative time takes back what was added.
void named_costs_add(struct named_costs *costs, struct cost_key key, stack_id stack,
                     int64_t time_ns);

// The function that the user would name a stack by; "(no stack)" for the empty one.
string_id named_costs_site_name(struct named_costs *costs, stack_id stack);

// Adds a segment under its name. One of the host's goes by the functions that its thread was in;
// "(no stack)" where that is unknown.
void named_costs_add_segment(struct named_costs *costs, uint32_t kind,
                             const struct segment *segment);

// Leaves out whatever has no time.
void named_costs_finish(struct named_costs *costs);

// formula.h: how one probe's named arguments follow from what is captured at a hit.
//
// A hit captures slots: first the probe's own operands, then the memory reads listed here, which
// must happen while the thread is at the probe. The rest is worked out afterwards, by one pass over
// a list of nodes. There are no jumps, so a formula always ends, and it can act on nothing.
#pragma once
#include "base/buffer.h"
#include "base/vector.h"

#include <stdbool.h>

enum {
    FORMULA_MAX_READS = 12,
    FORMULA_MAX_OUTPUTS = 24,
    FORMULA_MAX_TEXT_BYTES = 4096,
    NO_SLOT = 0xff,
};

// How a value is shown. All but the last two count as integers in arithmetic.
enum formula_type {
    FORMULA_INTEGER,
    FORMULA_UNSIGNED,
    FORMULA_ADDRESS,
    FORMULA_FLOAT,  // The bits of one.
    FORMULA_DOUBLE, // The same.
    FORMULA_TEXT,
    FORMULA_TYPE_NAME, // Text: a mangled C++ type.
};

// Reads at base + index * scale + offset, where `base` and `index` are earlier slots or NO_SLOT.
struct memory_read {
    int64_t offset, scale;
    uint8_t base, index;
    uint8_t size; // 0 for a string.
    bool is_signed;
};

struct memory_reads {
    struct memory_read items[FORMULA_MAX_READS];
    size_t count;
};

enum node_kind {
    NODE_NUMBER,
    NODE_TEXT,
    NODE_SLOT, // Which is in `number`.
    NODE_PID,
    NODE_TID,
    NODE_SELECT,   // The second input if the first is not 0, else the third.
    NODE_FALLBACK, // The first input, or the second if that could not be read.
    NODE_SAME,     // Its input, as another type.
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_REMAINDER,
    NODE_SHIFT_LEFT,
    NODE_SHIFT_RIGHT,
    NODE_AND,
    NODE_OR,
    NODE_XOR,
    NODE_EQUAL,
    NODE_UNEQUAL,
    NODE_LESS,
    NODE_AT_MOST,
    NODE_GREATER,
    NODE_AT_LEAST,
    NODE_JOIN,
    NODE_FORMAT, // One conversion of sprintf: its letter is in `number`, its flags in `text`.
    NODE_LENGTH,
    NODE_SUBSTRING, // Of the first input, from the second, of at most the third's length.
    NODE_CONTAINS,
};

// Nodes 0 and 1 are those numbers, so an input that is not used is simply 0.
typedef uint32_t node_id;
enum { NODE_ZERO, NODE_ONE };

struct formula_node {
    enum node_kind kind;
    enum formula_type type;
    node_id inputs[3]; // Earlier nodes.
    int64_t number;
    const char *text;
};

struct formula_output {
    const char *name;
    node_id node;
};

// Its strings belong to the tapset that it came from.
struct formula {
    VECTOR(struct formula_node) nodes;
    VECTOR(struct formula_output) outputs;
    node_id skips; // Not 0 for a hit that `next` passes over.
};

void formula_deinit(struct formula *formula);

static inline bool formula_type_is_text(enum formula_type type)
{
    return type >= FORMULA_TEXT;
}

struct formula_value {
    int64_t number;   // For text, its length.
    const char *text; // Not terminated.
    bool is_missing;  // It could not be read, or comes from a division by zero.
};

struct formula_inputs {
    const struct formula_value *slots;
    int64_t pid, tid;
};

// Room for evaluating, to be used again and again. Zeroed is empty.
struct formula_results {
    VECTOR(struct formula_value) values; // By node.
    VECTOR(char *) made_texts;
};

void formula_results_deinit(struct formula_results *results);

// Replaces `results`. Returns false for a hit that is passed over.
bool formula_evaluate(const struct formula *formula, const struct formula_inputs *inputs,
                      struct formula_results *results);

// What a node from NODE_ADD to NODE_AT_LEAST gives for two integers.
struct formula_value formula_calculate(enum node_kind kind, int64_t left, int64_t right);

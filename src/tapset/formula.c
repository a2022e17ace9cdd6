#include "tapset/formula.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

static const struct formula_value missing = {.text = "", .is_missing = true};

void formula_deinit(struct formula *formula)
{
    VECTOR_FREE(&formula->nodes);
    VECTOR_FREE(&formula->outputs);
}

static void forget_texts(struct formula_results *results)
{
    VECTOR_EACH (text, &results->made_texts)
        free(*text);
    results->made_texts.count = 0;
}

void formula_results_deinit(struct formula_results *results)
{
    forget_texts(results);
    VECTOR_FREE(&results->made_texts);
    VECTOR_FREE(&results->values);
}

static struct formula_value number(uint64_t bits)
{
    return (struct formula_value){(int64_t)bits, ""};
}

static struct formula_value divide(enum node_kind kind, int64_t left, int64_t right)
{
    if (!right)
        return missing;
    if (right == -1) // The processor would trap on the most negative number.
        return number(kind == NODE_DIVIDE ? -(uint64_t)left : 0);
    return number((uint64_t)(kind == NODE_DIVIDE ? left / right : left % right));
}

static bool holds(enum node_kind kind, int order)
{
    if (order < 0)
        return kind == NODE_UNEQUAL || kind == NODE_LESS || kind == NODE_AT_MOST;
    if (order > 0)
        return kind == NODE_UNEQUAL || kind == NODE_GREATER || kind == NODE_AT_LEAST;
    return kind == NODE_EQUAL || kind == NODE_AT_MOST || kind == NODE_AT_LEAST;
}

struct formula_value formula_calculate(enum node_kind kind, int64_t left, int64_t right)
{
    uint64_t a = (uint64_t)left, b = (uint64_t)right;
    switch (kind) {
    case NODE_ADD:
        return number(a + b);
    case NODE_SUBTRACT:
        return number(a - b);
    case NODE_MULTIPLY:
        return number(a * b);
    case NODE_DIVIDE:
    case NODE_REMAINDER:
        return divide(kind, left, right);
    case NODE_SHIFT_LEFT:
        return number(b < 64 ? a << b : 0);
    case NODE_SHIFT_RIGHT:
        return number((uint64_t)(left >> MIN(b, 63)));
    case NODE_AND:
        return number(a & b);
    case NODE_OR:
        return number(a | b);
    case NODE_XOR:
        return number(a ^ b);
    default:
        return number(holds(kind, COMPARE(left, right)));
    }
}

static struct formula_value keep_text(struct formula_results *results, char *text)
{
    VECTOR_PUSH(&results->made_texts, text);
    return (struct formula_value){(int64_t)strnlen(text, FORMULA_MAX_TEXT_BYTES), text};
}

// The compiler has checked the flags, and has bounded the width and the precision.
static char *format_value(const struct formula_node *node, struct formula_value value)
{
    char format[32], letter = (char)node->number;
    snprintf(format, sizeof format, "%%%s%s%c", node->text, strchr("sc", letter) ? "" : "ll",
             letter == 'p' ? 'x' : letter);
    if (letter == 'c')
        return memory_format(format, (int)(uint8_t)value.number);
    if (letter == 'p') {
        AUTO_FREE char *digits = memory_format("0x%" PRIx64, (uint64_t)value.number);
        snprintf(format, sizeof format, "%%%.*ss", (int)strcspn(node->text, "."), node->text);
        return memory_format(format, digits);
    }
    if (letter != 's')
        return memory_format(format, (long long)value.number);
    AUTO_FREE char *text = memory_format("%.*s", (int)value.number, value.text);
    return memory_format(format, text);
}

static struct formula_value substring(struct formula_value text, int64_t start, int64_t length)
{
    if (start < 0 || start > text.number || length < 0)
        return number(0);
    return (struct formula_value){MIN(length, text.number - start), text.text + start};
}

static int compare_texts(struct formula_value left, struct formula_value right)
{
    int order = memcmp(left.text, right.text, (size_t)MIN(left.number, right.number));
    return order ? order : COMPARE(left.number, right.number);
}

// For the nodes that need all of their inputs.
static struct formula_value combine(const struct formula *formula, const struct formula_node *node,
                                    struct formula_results *results)
{
    const struct formula_value *values = results->values.items;
    struct formula_value first = values[node->inputs[0]], second = values[node->inputs[1]];
    if (first.is_missing || second.is_missing || values[node->inputs[2]].is_missing)
        return missing;
    switch (node->kind) {
    case NODE_SAME:
        return first;
    case NODE_JOIN:
        return keep_text(results, memory_format("%.*s%.*s", (int)first.number, first.text,
                                                (int)second.number, second.text));
    case NODE_FORMAT:
        return keep_text(results, format_value(node, first));
    case NODE_LENGTH:
        return number((uint64_t)first.number);
    case NODE_SUBSTRING:
        return substring(first, second.number, values[node->inputs[2]].number);
    case NODE_CONTAINS:
        return number(
            memmem(first.text, (size_t)first.number, second.text, (size_t)second.number) != NULL);
    default:
        if (formula_type_is_text(formula->nodes.items[node->inputs[0]].type))
            return number(holds(node->kind, compare_texts(first, second)));
        return formula_calculate(node->kind, first.number, second.number);
    }
}

static struct formula_value evaluate_node(const struct formula *formula,
                                          const struct formula_node *node,
                                          const struct formula_inputs *inputs,
                                          struct formula_results *results)
{
    const struct formula_value *values = results->values.items, *first = &values[node->inputs[0]];
    switch (node->kind) {
    case NODE_NUMBER:
    case NODE_TEXT:
        return (struct formula_value){node->number, node->text ? node->text : ""};
    case NODE_SLOT:
        return inputs->slots[node->number];
    case NODE_PID:
        return number((uint64_t)inputs->pid);
    case NODE_TID:
        return number((uint64_t)inputs->tid);
    case NODE_SELECT:
        return first->is_missing ? missing : values[node->inputs[first->number ? 1 : 2]];
    case NODE_FALLBACK:
        return first->is_missing ? values[node->inputs[1]] : *first;
    default:
        return combine(formula, node, results);
    }
}

bool formula_evaluate(const struct formula *formula, const struct formula_inputs *inputs,
                      struct formula_results *results)
{
    forget_texts(results);
    VECTOR_EXTEND(&results->values, formula->nodes.count);
    for (size_t i = 0; i < formula->nodes.count; i++)
        results->values.items[i] =
            evaluate_node(formula, &formula->nodes.items[i], inputs, results);
    struct formula_value skips = results->values.items[formula->skips];
    return skips.is_missing || !skips.number;
}

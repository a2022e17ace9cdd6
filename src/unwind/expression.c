#include "unwind/expression.h"

#include <dwarf.h>

struct evaluation {
    const struct unwind_target *target;
    const struct registers *registers;
    uint64_t frame_address;
    uint64_t stack[16];
    size_t depth;
};

static bool push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == COUNT_OF(evaluation->stack))
        return false;
    evaluation->stack[evaluation->depth++] = value;
    return true;
}

static bool pop(struct evaluation *evaluation, uint64_t *value)
{
    if (!evaluation->depth)
        return false;
    *value = evaluation->stack[--evaluation->depth];
    return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    return registers_has(evaluation->registers, number) &&
           push(evaluation, evaluation->registers->values[number] + offset);
}

static bool combine(struct evaluation *evaluation, uint8_t atom)
{
    uint64_t left, right;
    if (!pop(evaluation, &right) || !pop(evaluation, &left))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(evaluation, left + right);
    case DW_OP_minus:
        return push(evaluation, left - right);
    case DW_OP_mul:
        return push(evaluation, left * right);
    case DW_OP_and:
        return push(evaluation, left & right);
    case DW_OP_or:
        return push(evaluation, left | right);
    case DW_OP_shl:
        return push(evaluation, right < 64 ? left << right : 0);
    case DW_OP_shr:
        return push(evaluation, right < 64 ? left >> right : 0);
    case DW_OP_ge:
        return push(evaluation, (int64_t)left >= (int64_t)right);
    case DW_OP_lt:
        return push(evaluation, (int64_t)left < (int64_t)right);
    default:
        return false;
    }
}

static bool apply(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    const struct unwind_target *target = evaluation->target;
    uint8_t atom = operation->atom;
    uint64_t value;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(evaluation, (uint64_t)atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(evaluation, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(evaluation, (uint64_t)atom - DW_OP_breg0, operation->number);
    switch (atom) {
    case DW_OP_bregx:
        return push_register(evaluation, operation->number, operation->number2);
    case DW_OP_call_frame_cfa:
        return push(evaluation, evaluation->frame_address);
    case DW_OP_plus_uconst:
        return pop(evaluation, &value) && push(evaluation, value + operation->number);
    case DW_OP_deref:
        return pop(evaluation, &value) && target->read_word(target->context, value, &value) &&
               push(evaluation, value);
    case DW_OP_drop:
        return pop(evaluation, &value);
    default:
        return combine(evaluation, atom);
    }
}

bool expression_evaluate(const struct rule *rule, const struct unwind_target *target,
                         const struct registers *registers, uint64_t frame_address,
                         uint64_t *result)
{
    struct evaluation evaluation = {target, registers, frame_address};
    for (size_t i = 0; i < rule->operation_count; i++)
        if (!apply(&evaluation, &rule->operations[i]))
            return false;
    return pop(&evaluation, result);
}

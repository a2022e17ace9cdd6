#include "inject/fate.h"

enum { MAX_FOLLOWED_STEPS = 1600 };

// Sets of a register's bytes have a bit for each.
static uint64_t bytes_from(unsigned first, unsigned count)
{
    return (count >= REGISTER_MAX_BYTES ? UINT64_MAX : (UINT64_C(1) << count) - 1) << first;
}

static uint64_t bytes_used(const struct register_use *uses, size_t count,
                           const struct register_use *target, bool are_writes)
{
    uint64_t bytes = 0;
    for (const struct register_use *use = uses; count--; use++)
        if (use->bank == target->bank && use->number == target->number)
            bytes |= bytes_from(use->first_byte, are_writes ? use->replaced_size : use->size);
    return bytes;
}

// Returns the fate, if this instruction settles it.
static const char *examine(const struct executed *executed, const struct register_use *target,
                           uint64_t *corrupt)
{
    const struct instruction *instruction = executed->instruction;
    if (!executed->had_effect && instruction->has_guard)
        return NULL;
    if (*corrupt & bytes_used(instruction->reads, instruction->read_count, target, false))
        return "read";
    if (executed->had_effect)
        *corrupt &= ~bytes_used(instruction->writes, instruction->write_count, target, true);
    return *corrupt ? NULL : "overwritten";
}

struct error *fate_follow(struct stepper *stepper, const struct register_use *target,
                          const struct register_value *before, const struct register_value *after,
                          struct fate *fate)
{
    uint64_t corrupt = 0;
    for (unsigned i = 0; i < target->size; i++)
        corrupt |= before->bytes[i] != after->bytes[i] ? bytes_from(target->first_byte + i, 1) : 0;
    *fate = (struct fate){corrupt ? NULL : "unchanged"};
    struct executed executed;
    for (int64_t distance = 1; !fate->word && !stepper->ending && distance <= MAX_FOLLOWED_STEPS;) {
        TRY(stepper_step(stepper, &executed));
        if (!executed.instruction)
            continue;
        fate->word = examine(&executed, target, &corrupt);
        fate->distance = fate->word ? distance : 0;
        distance++;
    }
    if (!fate->word && stepper->ending == ENDING_THREAD_ENDED)
        fate->word = "unused";
    return NULL;
}

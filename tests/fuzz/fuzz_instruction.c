// Any bytes as the host's code: a corrupted program may run into them.
#include "base/machine.h"
#include "binary/instruction.h"

#include <assert.h>

static void check_uses(const struct register_use *uses, size_t count)
{
    for (const struct register_use *use = uses; count--; use++) {
        bool is_wide = use->bank == BANK_VECTOR || use->bank == BANK_OPAQUE;
        assert(use->size && use->first_byte + use->size <= (is_wide ? REGISTER_MAX_BYTES : 8));
        assert(use->bank != BANK_GENERAL || use->number < REGISTER_PROGRAM_COUNTER);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct instruction instruction;
    instruction_decode(&instruction, data, size, PAGE_BYTES);
    check_uses(instruction.reads, instruction.read_count);
    check_uses(instruction.writes, instruction.write_count);
    assert(!instruction.is_pure || instruction.flow == FLOW_NEXT);
    return 0;
}

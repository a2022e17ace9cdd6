// Any bytes as the argument forms of a probe's note.
#include "base/machine.h"
#include "base/memory.h"
#include "binary/probe_operand.h"

#include <assert.h>

static bool find_short_name(void *context, const char *name, uint64_t *address)
{
    (void)context;
    *address = UINT64_MAX;
    return !name[1];
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *forms = memory_format("%.*s", (int)size, (const char *)bytes);
    struct probe_operand operands[PROBE_MAX_OPERANDS];
    size_t count =
        probe_operands_parse(forms, &(struct operand_symbols){1, find_short_name}, operands);
    for (const struct probe_operand *operand = operands; operand < operands + count; operand++) {
        assert(operand->size && operand->size <= 8);
        assert(operand->base < REGISTER_COUNT || operand->kind != OPERAND_REGISTER);
        assert(operand->index < REGISTER_COUNT || operand->index == NO_REGISTER);
    }
    return 0;
}

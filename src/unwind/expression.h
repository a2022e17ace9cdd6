// expression.h: evaluates the DWARF expressions that call frame information uses, as for signal
// frames, the procedure linkage table and realigned stacks.
#pragma once
#include "unwind/unwind.h"

// Returns false if it needs an unknown register, unreadable memory or an unsupported operation.
bool expression_evaluate(const struct rule *rule, const struct unwind_target *target,
                         const struct registers *registers, uint64_t frame_address,
                         uint64_t *result);

// unlinked.h: says why an operation has no launch, where the trace shows it.
#pragma once
#include "model/trace.h"

// Sets OPERATION_PREDATES_TRACE and OPERATION_IS_MIGRATION. Operations must be linked.
void unlinked_explain(struct trace *trace);

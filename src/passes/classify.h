// classify.h: the pass that decides what kind of work each operation is.
#pragma once
#include "model/trace.h"

// Sets OPERATION_IS_COMMUNICATION. Operations must have their calling contexts.
void classify_operations(struct trace *trace);

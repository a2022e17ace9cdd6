// cuda_absence.h: says why a program that was built for CUDA never loaded the agent.
#pragma once
#include "source/source.h"

// Says nothing of a program that has no CUDA in it.
void cuda_absence_explain(struct session *session);

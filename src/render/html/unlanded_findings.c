// Weak definitions, so that the program links until the findings are written.
#include "analysis/findings.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
__attribute__((weak)) void findings_collect(const struct trace *trace, struct findings *findings) {}
__attribute__((weak)) void findings_deinit(struct findings *findings) {}

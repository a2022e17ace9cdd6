// demangle.h: C++ and Rust symbol names, as their source spells them.
#pragma once
#include "base/buffer.h"

enum demangle_style {
    DEMANGLE_NAME,      // `ns::relax<float>`, for stack frames.
    DEMANGLE_SIGNATURE, // `void ns::relax<float>(float*, int)`, as GPU tools name kernels.
};

// Appends the readable name, or `symbol` itself if it is not mangled.
void demangle(struct buffer *out, const char *symbol, enum demangle_style style);

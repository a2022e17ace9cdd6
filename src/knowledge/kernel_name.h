// kernel_name.h: a kernel's own name, apart from the types that its signature mentions.
#pragma once
#include "base/buffer.h"

// Appends "a::run" for "void a::run<b::c>(int*)", and for its mangled form "_ZN1a3runI...".
void kernel_name_append(struct buffer *out, const char *signature);

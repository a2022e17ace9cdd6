// emit_nvtx.h: PyTorch's emit_nvtx names a range "aten::add, seq = 7, op_id = 31, sizes = [[4]]",
// which would make every call a range of its own name. So the name ends where those details begin.
#pragma once
#include "model/builder.h"

// How much of a text `emit_nvtx_name_span` needs when details are not kept: all of an ordinary one.
size_t emit_nvtx_needed_length(const char *text, size_t length);

// Returns false, and changes nothing, for a text of any other form. Else it sets the span's name
// and kind, and `details` to the rest of the text.
bool emit_nvtx_name_span(struct trace *trace, const char *text, struct span *span,
                         const char **details);

// The argument that holds them.
struct argument emit_nvtx_argument(struct trace *trace, const char *details);

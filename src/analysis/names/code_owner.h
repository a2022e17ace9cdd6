// code_owner.h: whose code a frame is.
#pragma once
#include "model/meanings.h"

// What the tables of src/knowledge say, weighed against what this trace says of its own programs.
// Never CODE_UNKNOWN. Every view's idea of the user's code comes from here and from nowhere else.
//
// The user's own patterns overrule that. Each is a shell pattern for a function's name, or for
// whole parts of the path of its source or binary, with or without an extension. The longest that
// matches decides, and of equals the first.
enum code_owner code_owner_judge(const struct trace *trace, frame_id id);

// Whether it matches any of the trace's frames.
bool code_pattern_is_used(const struct trace *trace, const struct code_pattern *pattern);

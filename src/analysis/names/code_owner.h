// code_owner.h: whose code a frame is.
#pragma once
#include "model/meanings.h"

// What the tables of src/knowledge say, weighed against what this trace says of its own programs.
// Never CODE_UNKNOWN. Every view's idea of the user's code comes from here and from nowhere else,
// so a correction by the user belongs at the top of this function.
enum code_owner code_owner_judge(const struct trace *trace, frame_id id);

// destination.h: the rules for a path that the user named as an output, which recordings and
// exports share.
//
// A pipe, a device or an open descriptor is written in place. Anything else is written as a new
// file under a temporary name, and then renamed. So a link is replaced, and what it leads to is
// never touched; nor does anyone who could read the earlier file get to see the new one.
#pragma once
#include "base/error.h"

// What a command writes, and so may replace.
struct file_kind {
    const char *name;    // "a recording"
    bool has_usual_name; // The path's ending says that it is for this kind.
    bool (*recognizes)(const char *path);
};

// True for what is written to and never replaced.
bool destination_is_in_place(const char *path);

// For such a path. Returns a descriptor, or -1 with `errno` set.
int destination_open_in_place(const char *path);

// A usage error if writing would replace a file of another kind, as in `record -o ./train data`,
// where the output's name was forgotten.
MUST_CHECK struct error *destination_refuse_foreign(const char *path, struct file_kind kind);

// The name to write under, in the same folder. The caller frees it.
char *destination_temporary_path(const char *path);

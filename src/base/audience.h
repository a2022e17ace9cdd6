// audience.h: who, besides its owner, may use a file. What is made from some files gets no wider
// an audience than any of them has.
#pragma once
#include <sys/types.h>

// Zeroed is nobody, so data of unknown origin stays private.
struct audience {
    mode_t mode; // The bits for the group and for others.
    gid_t group; // Whom the group's bits are for. It matters only if others may not read.
};

#define AUDIENCE_EVERYONE ((struct audience){.mode = 0066})

// Those who may read a file, or reach the files in a folder. "-" is standard input.
struct audience audience_of_path(const char *path);

// Leaves those who are in both.
void audience_narrow(struct audience *audience, struct audience other);

// Creates a file that nobody else may open at any moment, and that the umask may narrow further.
// Returns a descriptor for writing, or -1 with `errno` set, as it does if the name is taken.
int audience_create_file(struct audience audience, const char *path);

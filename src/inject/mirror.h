// mirror.h: the user's folder, as each run is to find it in a scratch folder of its own.
//
// Relative paths keep working, and what a run writes stays apart from other runs' files: small
// files and folders are copied, the rest are linked, and the files to compare are left out.
#pragma once
#include "base/arena.h"
#include "inject/request.h"

#include <sys/types.h>

struct mirror {
    const char *base; // The real folder at the mirror's top: the user's, or above it to allow "..".
    const char *current; // The user's.
    VECTOR(struct mirror_entry {
        const char *path;
        mode_t mode; // A link, a folder or a regular file, with its permissions.
        const char *contents;
        size_t size;
    }) entries;                    // Parents first.
    VECTOR(const char *) compared; // The real paths of those that are named by relative ones.
    size_t copied_bytes;
    struct arena arena;
};

MUST_CHECK struct error *mirror_init(struct mirror *mirror, const struct inject_request *request);
void mirror_deinit(struct mirror *mirror);

// Creates the folder `top`, and fills it. The caller frees `*current`, the run's working folder.
MUST_CHECK struct error *mirror_build(const struct mirror *mirror, const char *top, char **current);

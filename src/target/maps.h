// maps.h: the memory mappings of a live process.
#pragma once
#include "base/arena.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end, file_offset;
    uint64_t device, inode; // 0 if unknown, or if it maps no file.
    const char *path;       // As the process sees it; may be empty, or a label such as "[vdso]".
    bool is_executable, is_writable;
};

struct mapping_list {
    VECTOR(struct mapping) mappings; // By address.
    struct arena paths;
};

// Returns false if the process is gone or may not be read. `pid` may be any of its threads.
bool mapping_list_init(struct mapping_list *list, pid_t pid);
void mapping_list_deinit(struct mapping_list *list);

// Opens the very file that is mapped, even in another mount namespace or, where the kernel allows,
// after it was deleted or replaced. Returns -1 rather than another file of the same name.
int mapping_open_file(pid_t pid, const struct mapping *mapping);

// The length of the path without the kernel's " (deleted)".
size_t mapping_path_length(const struct mapping *mapping);

// address_space.h: which module's code lies at each address of one process. Zeroed is empty.
#pragma once
#include "capture/modules.h"

struct code_region {
    uint64_t start, end;
    uint64_t bias; // The process's address less the module's.
    struct module *module;
};

struct address_space {
    VECTOR(struct code_region) regions; // Sorted and disjoint.
    uint64_t generation;                // Changes whenever a region does.
};

void address_space_deinit(struct address_space *space);

// Replaces whatever the mapping overlaps. One that is not executable is ignored.
void address_space_add(struct address_space *space, struct modules *modules, pid_t pid,
                       const struct mapping *mapping);

// Replaces everything with what /proc says now, unless the process is gone.
void address_space_reload(struct address_space *space, struct modules *modules, pid_t pid);

// Whether some file of its code could be read, and no longer can.
bool address_space_is_outdated(const struct address_space *space);

// Replaces everything: after fork with the parent's, and after exec with nothing (NULL).
void address_space_assign(struct address_space *space, const struct address_space *other);

// Returns NULL for an address outside all code.
const struct code_region *address_space_find(const struct address_space *space, uint64_t address);

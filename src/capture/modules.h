// modules.h: the files whose code the recorded processes run. Each is opened once, for them all.
#pragma once
#include "base/string_pool.h"
#include "target/maps.h"
#include "unwind/rules.h"

// What a file exports of a Python interpreter, as its own addresses.
struct python_exports {
    bool is_read;
    unsigned minor_version;                      // 0 before 3.10.
    uint64_t runtime, evaluator, evaluator_size; // 0 if it has none.
};

struct module {
    uint32_t number;  // From 0, in order of appearance.
    const char *path; // As its process sees it; "[generated code]" for memory that maps no file.
    pid_t first_pid;  // Whose root folder holds it.
    bool is_readable; // Else `binary` and `rules` are not set.
    struct binary binary;
    struct rule_cache rules;
    struct python_exports python;
};

struct modules {
    struct string_pool paths;
    struct map by_identity; // To a pointer: a module never moves, and lives as long as the set.
};

void modules_init(struct modules *modules);
void modules_deinit(struct modules *modules);
struct module *modules_find(struct modules *modules, pid_t pid, const struct mapping *mapping);

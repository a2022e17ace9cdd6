#include "capture/modules.h"

struct identity {
    uint64_t path, inode;
};

void modules_init(struct modules *modules)
{
    *modules = (struct modules){.by_identity = MAP_OF(struct identity, struct module *)};
}

void modules_deinit(struct modules *modules)
{
    for (size_t i = 0; i < modules->by_identity.count; i++) {
        struct module *module = *(struct module **)map_value(&modules->by_identity, i);
        rule_cache_deinit(&module->rules);
        binary_deinit(&module->binary);
        free(module);
    }
    map_deinit(&modules->by_identity);
    string_pool_deinit(&modules->paths);
}

// The open descriptor keeps the file's contents, and keeps its inode from being used again.
static void open_file(struct module *module, pid_t pid, const struct mapping *mapping)
{
    int descriptor = mapping_open_file(pid, mapping);
    if (descriptor < 0)
        return;
    struct error *error = binary_init(&module->binary, descriptor);
    module->is_readable = !error;
    module->first_pid = pid;
    error_free(error);
    if (module->is_readable)
        rule_cache_init(&module->rules, &module->binary);
}

struct module *modules_find(struct modules *modules, pid_t pid, const struct mapping *mapping)
{
    static const char generated[] = "[generated code]";
    bool is_anonymous = !*mapping->path || !strcmp(mapping->path, "//anon");
    string_id path =
        is_anonymous
            ? string_pool_intern(&modules->paths, generated, strlen(generated))
            : string_pool_intern(&modules->paths, mapping->path, mapping_path_length(mapping));
    uint32_t number = map_intern(&modules->by_identity, &(struct identity){path, mapping->inode});
    struct module **module = map_value(&modules->by_identity, number);
    if (!*module) {
        *module = memory_new(1, sizeof **module);
        (*module)->number = number;
        (*module)->path = string_pool_text(&modules->paths, path);
        if (!is_anonymous)
            open_file(*module, pid, mapping);
    }
    return *module;
}

#include "cupti/search.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { OLDER_MAJOR = 12, NEWER_MAJOR = 13, FIRST_DRIVER_FOR_NEWER = 580, MAX_FOLDERS = 128 };

// Patterns, from the root of a toolkit or an environment, and from Python's folder of packages.
#define IN_PACKAGES "nvidia/{cu1*,cuda_cupti}/lib"
#define IN_PYTHON "lib/python3*/{site,dist}-packages/" IN_PACKAGES
#define IN_ROOT "{" IN_PYTHON ",lib64,lib,extras/CUPTI/lib64,targets/*/lib,lib/*-linux-gnu}"

struct search {
    char *loaded;                       // A libcupti.
    long runtime_major, driver_release; // 0 if unknown.
    size_t count;
    char *folders[MAX_FOLDERS]; // Patterns for `glob`.
};

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void add_pattern(struct search *search, const char *pattern)
{
    for (size_t i = 0; i < search->count; i++)
        if (!strcmp(search->folders[i], pattern))
            return;
    char *copy = search->count < MAX_FOLDERS ? strdup(pattern) : NULL;
    if (copy)
        search->folders[search->count++] = copy;
}

// The first `length` bytes of `root` are a path, which must be absolute. `inside` is a pattern.
static void add_folder(struct search *search, const char *root, size_t length, const char *inside)
{
    char pattern[PATH_MAX], *out = pattern;
    if (!length || *root != '/' || 2 * length + strlen(inside) + 2 > sizeof pattern)
        return;
    for (size_t i = 0; i < length; i++) {
        if (strchr("\\*?[]{},", root[i]))
            *out++ = '\\';
        *out++ = root[i];
    }
    *out++ = '/';
    memcpy(out, inside, strlen(inside) + 1);
    add_pattern(search, pattern);
}

// The driver's own file is named for its release: libcuda.so.580.95.05.
static long read_driver_release(const char *path)
{
    char real[PATH_MAX];
    const char *version =
        realpath(path, real) ? after_prefix(strrchr(real, '/'), "/libcuda.so.") : NULL;
    long release = version ? strtol(version, NULL, 10) : 0;
    return release > 1 ? release : 0;
}

static int note_loaded_object(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    struct search *search = state;
    const char *path = object->dlpi_name, *name = strrchr(path, '/');
    if (!name)
        return 0;
    const char *packages = strstr(path, "-packages/"), *version = strstr(name, ".so.");
    if (!search->loaded && (after_prefix(name, "/libcupti.so") || after_prefix(name, "/libcupti-")))
        search->loaded = strdup(path);
    if (after_prefix(name, "/libcuda.so"))
        search->driver_release = read_driver_release(path);
    if (packages)
        add_folder(search, path, (size_t)(packages - path) + strlen("-packages"), IN_PACKAGES);
    if (after_prefix(name, "/libcudart") && version) {
        search->runtime_major = strtol(version + strlen(".so."), NULL, 10);
        add_folder(search, path, (size_t)(name - path), "{.,{..,../../..}/extras/CUPTI/lib64}");
    }
    return 0;
}

// Python's come first: a package that is imported later is bound to the copy that we have loaded.
static void add_installations(struct search *search)
{
    static const char *const roots[] = {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"};
    const char *program = (const char *)getauxval(AT_EXECFN);
    const char *name = program ? strrchr(program, '/') : NULL;
    if (name)
        add_folder(search, program, (size_t)(name - program), "../" IN_PYTHON);
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++) {
        const char *root = secure_getenv(roots[i]);
        add_folder(search, root, root ? strlen(root) : 0, IN_ROOT);
    }
    for (const char *path = secure_getenv("PATH"); path && *path;) {
        size_t length = strcspn(path, ":");
        add_folder(search, path, length, "../" IN_ROOT);
        path += length + (path[length] == ':');
    }
    add_pattern(search, "{/usr/local/cuda,/usr/local/cuda-*,/opt/cuda}/" IN_ROOT);
}

static void *open_library(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

static void *open_first_match(const char *folder, const char *name)
{
    char pattern[PATH_MAX + NAME_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s", folder, name);
    glob_t found = {0};
    void *library = NULL;
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; !library && i < found.gl_pathc; i++) {
        char real[PATH_MAX];
        library = realpath(found.gl_pathv[i], real) ? open_library(real) : NULL;
    }
    globfree(&found);
    return library;
}

static void *open_version(const struct search *search, int major)
{
    if (major == NEWER_MAJOR && search->driver_release &&
        search->driver_release < FIRST_DRIVER_FOR_NEWER)
        return NULL;
    char name[NAME_MAX];
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    void *library = NULL;
    for (size_t i = 0; !library && i < search->count; i++)
        library = open_first_match(search->folders[i], name);
    return library ? library : open_library(name);
}

static void *open_best(struct search *search)
{
    const char *chosen = secure_getenv(CUPTI_VARIABLE);
    if (search->loaded)
        return open_library(search->loaded);
    if (chosen && *chosen)
        return open_library(chosen);
    add_installations(search);
    bool prefers_older = search->runtime_major == OLDER_MAJOR;
    void *library = open_version(search, prefers_older ? OLDER_MAJOR : NEWER_MAJOR);
    return library ? library : open_version(search, prefers_older ? NEWER_MAJOR : OLDER_MAJOR);
}

void *cupti_search(void)
{
    struct search search = {0};
    dl_iterate_phdr(note_loaded_object, &search);
    void *library = open_best(&search);
    dlerror(); // The program must not find our failures there.
    free(search.loaded);
    while (search.count)
        free(search.folders[--search.count]);
    return library;
}

const char *cupti_search_path_of(void *library)
{
    struct link_map *loaded;
    return dlinfo(library, RTLD_DI_LINKMAP, &loaded) ? "" : loaded->l_name;
}

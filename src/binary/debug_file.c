#include "binary/debug_file.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/vector.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/stat.h>

static const char DEBUG_FOLDER[] = "/usr/lib/debug";

static bool matches(const struct debug_file_query *query, int descriptor)
{
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool is_same;
    if (query->build_id_size) {
        const void *id;
        is_same = elf && dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)query->build_id_size &&
                  !memcmp(id, query->build_id, query->build_id_size);
    } else {
        size_t size;
        const uint8_t *image = (const uint8_t *)elf_rawfile(elf, &size);
        is_same = image && crc32_gzip_refl(0, image, size) == query->link_checksum;
    }
    elf_end(elf);
    return is_same;
}

// Takes over `path`.
static int try_path(const struct debug_file_query *query, char *path, char **found_path)
{
    struct stat status;
    int descriptor = stat(path, &status) || !S_ISREG(status.st_mode)
                         ? -1
                         : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor >= 0 && !matches(query, descriptor))
        descriptor_close(&descriptor);
    if (descriptor >= 0)
        *found_path = path;
    else
        free(path);
    return descriptor;
}

static int find_by_build_id(const struct debug_file_query *query, const char *root, char **found)
{
    if (query->build_id_size < 2)
        return -1;
    struct buffer path = {0};
    buffer_format(&path, "%s%s/.build-id/", root, DEBUG_FOLDER);
    for (size_t i = 0; i < query->build_id_size; i++)
        buffer_format(&path, i ? "%02x" : "%02x/", query->build_id[i]);
    buffer_append_text(&path, ".debug");
    return try_path(query, buffer_take_text(&path), found);
}

static int find_by_link(const struct debug_file_query *query, const char *root, char **found)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    const char *own_name = text_base_name(query->path);
    int descriptor = -1;
    for (size_t i = 0; query->link_name && descriptor < 0 && i < COUNT_OF(places); i++) {
        if (!i && !strcmp(query->link_name, own_name))
            continue;
        char *path =
            memory_format("%s%s%.*s%s%s", root, places[i].before, (int)(own_name - query->path),
                          query->path, places[i].after, query->link_name);
        descriptor = try_path(query, path, found);
    }
    return descriptor;
}

int debug_file_open(const struct debug_file_query *query, char **found_path)
{
    const char *roots[] = {"", query->root};
    int descriptor = -1;
    for (size_t i = 0; descriptor < 0 && i < (*query->root ? 2u : 1u); i++) {
        descriptor = find_by_build_id(query, roots[i], found_path);
        if (descriptor < 0)
            descriptor = find_by_link(query, roots[i], found_path);
    }
    return descriptor;
}

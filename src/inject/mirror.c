#include "inject/mirror.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

// Every run pays for what is copied.
enum { MAX_COPIED_FILE_BYTES = 256 << 10, MAX_COPIED_BYTES = 2 << 20, MAX_OPTIONAL_ENTRIES = 128 };

// Paths here are absolute and have no slash at the end, so the root is "".
static const char *resolve(struct mirror *mirror, const char *relative)
{
    SCOPED(buffer) path = {0};
    buffer_append_text(&path, mirror->current);
    for (size_t length; *(relative += strspn(relative, "/")); relative += length) {
        length = strcspn(relative, "/");
        const char *last = strrchr(buffer_text(&path), '/');
        if (length == 2 && text_starts_with(relative, ".."))
            path.size = last ? (size_t)(last - buffer_text(&path)) : 0;
        else if (length != 1 || *relative != '.')
            buffer_format(&path, "/%.*s", (int)length, relative);
    }
    return arena_copy_text(&mirror->arena, buffer_text(&path), path.size);
}

static size_t count_climbs(const char *text)
{
    size_t count = 0;
    for (; text && (text = strstr(text, "..")); text += 2)
        count += !text[2] || text[2] == '/';
    return count;
}

static const char *find_base(struct mirror *mirror, const struct inject_request *request)
{
    size_t climbs = count_climbs(request->check);
    for (char *const *word = request->target.command; *word; word++)
        climbs = MAX(climbs, count_climbs(*word));
    for (size_t i = 0; i < request->compared_count; i++)
        climbs = MAX(climbs, count_climbs(request->compared[i]));
    SCOPED(buffer) path = {0};
    while (climbs--)
        buffer_append_text(&path, "../");
    return resolve(mirror, buffer_text(&path));
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

// With `exactly`, whether it is a compared file; else also whether it is a folder above one.
static bool leads_to_compared(const struct mirror *mirror, const char *path, bool exactly)
{
    VECTOR_EACH (compared, &mirror->compared)
        if (exactly ? !strcmp(*compared, path) : is_within(*compared, path))
            return true;
    return false;
}

static void add_entry(struct mirror *mirror, const char *path)
{
    struct mirror_entry entry = {path, S_IFLNK};
    struct stat status;
    SCOPED(buffer) contents = {0};
    if (leads_to_compared(mirror, path, true))
        return;
    if (is_within(path, mirror->current) && !lstat(path, &status) && S_ISREG(status.st_mode) &&
        !(status.st_mode & S_IXUSR) && status.st_size <= MAX_COPIED_FILE_BYTES &&
        mirror->copied_bytes < MAX_COPIED_BYTES) {
        struct error *error = file_read(path, &contents);
        if (!error)
            entry = (struct mirror_entry){
                path, status.st_mode,
                arena_copy_text(&mirror->arena, buffer_text(&contents), contents.size),
                contents.size};
        mirror->copied_bytes += contents.size;
        error_free(error);
    }
    VECTOR_PUSH(&mirror->entries, entry);
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// Lists a folder's entries, unless it has more than `room`.
static bool add_folder(struct mirror *mirror, const char *path, size_t room)
{
    struct dirent **names = NULL;
    int count = scandir(*path ? path : "/", &names, is_not_dots, alphasort);
    bool fits = count >= 0 && (size_t)count <= room;
    for (int i = 0; i < count; i++) {
        if (fits)
            add_entry(mirror, arena_format(&mirror->arena, "%s/%s", path, names[i]->d_name));
        free(names[i]);
    }
    free(names);
    return fits;
}

// Turns a link into a folder of its own where it must be one, or where that is cheap.
static void expand_entry(struct mirror *mirror, size_t index, size_t *room)
{
    const char *path = mirror->entries.items[index].path;
    size_t count = mirror->entries.count;
    struct stat status;
    bool is_needed = is_within(mirror->current, path) || leads_to_compared(mirror, path, false);
    bool is_optional = *room && is_within(path, mirror->current) && *text_base_name(path) != '.' &&
                       !lstat(path, &status) && S_ISDIR(status.st_mode);
    if ((is_needed || is_optional) && add_folder(mirror, path, is_needed ? SIZE_MAX : *room))
        mirror->entries.items[index].mode = S_IFDIR | S_IRWXU;
    *room -= is_needed ? 0 : mirror->entries.count - count;
}

struct error *mirror_init(struct mirror *mirror, const struct inject_request *request)
{
    AUTO_FREE char *current = getcwd(NULL, 0);
    if (!current)
        return error_system("cannot tell the current folder");
    mirror->current = arena_format(&mirror->arena, "%s", current[1] ? current : "");
    mirror->base = find_base(mirror, request);
    for (size_t i = 0; i < request->compared_count; i++)
        if (*request->compared[i] != '/')
            VECTOR_PUSH(&mirror->compared, resolve(mirror, request->compared[i]));
    add_folder(mirror, mirror->base, SIZE_MAX);
    size_t room = MAX_OPTIONAL_ENTRIES;
    for (size_t i = 0; i < mirror->entries.count; i++)
        expand_entry(mirror, i, &room);
    return NULL;
}

void mirror_deinit(struct mirror *mirror)
{
    VECTOR_FREE(&mirror->entries);
    VECTOR_FREE(&mirror->compared);
    arena_deinit(&mirror->arena);
}

static bool create_entry(const struct mirror_entry *entry, const char *path)
{
    if (S_ISLNK(entry->mode))
        return !symlink(entry->path, path);
    if (S_ISDIR(entry->mode))
        return !mkdir(path, S_IRWXU);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode & 0777);
    return file >= 0 && file_write_all(file, entry->contents, entry->size);
}

struct error *mirror_build(const struct mirror *mirror, const char *top, char **current)
{
    size_t skipped = strlen(mirror->base);
    if (mkdir(top, S_IRWXU))
        return error_system("cannot create %s", top);
    VECTOR_EACH (entry, &mirror->entries) {
        AUTO_FREE char *path = memory_format("%s%s", top, entry->path + skipped);
        if (!create_entry(entry, path))
            return error_system("cannot create %s (TMPDIR chooses another place)", path);
    }
    *current = memory_format("%s%s", top, mirror->current + skipped);
    return NULL;
}

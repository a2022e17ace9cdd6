#include "inject/overlays.h"

#include "base/file.h"
#include "inject/scratch.h"
#include "target/debug/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FOREIGN_FOLDERS = 256, MAX_OPEN_FOLDERS = 16, OPTION_BYTES = 128 };

#define CHANGES_NAME "changes-%zu"
#define WORK_NAME "work-%zu-%d" // The kernel's own, which no later mount may use again.

// SIZE_MAX if the path lies in none.
static size_t find_within(const path_list *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++)
        if (mirror_path_is_within(path, folders->items[i]))
            return i;
    return SIZE_MAX;
}

bool overlays_cover(const struct overlays *overlays, const char *path)
{
    return find_within(&overlays->folders, path) != SIZE_MAX;
}

char *overlays_find_copy(const struct overlays *overlays, const char *top, const char *path)
{
    size_t index = find_within(&overlays->folders, path);
    return memory_format("%s/" CHANGES_NAME "%s", top, index,
                         path + strlen(overlays->folders.items[index]));
}

static bool is_foreign(const struct stat *status)
{
    return status->st_uid != geteuid() || status->st_gid != getegid();
}

static bool is_listed(const path_list *list, const char *path)
{
    VECTOR_EACH (listed, list)
        if (!strcmp(*listed, path))
            return true;
    return false;
}

// Copying a file takes copying each folder above it.
bool overlays_can_copy(const struct overlays *overlays, const char *path)
{
    if (!overlays->needs_user_namespace || !overlays_cover(overlays, path))
        return overlays_cover(overlays, path);
    AUTO_FREE char *part = memory_copy_text(path);
    for (; !is_listed(&overlays->folders, part) && !is_listed(&overlays->foreign_folders, part);
         *strrchr(part, '/') = '\0') {
        struct stat status;
        if (!lstat(part, &status) && is_foreign(&status))
            return false;
    }
    return true;
}

// The copy will be ours, so only those that we may write in already are listed.
static void add_foreign_within(struct overlays *overlays, const char *parent)
{
    DIR *folder = opendir(parent);
    for (struct dirent *entry; folder && overlays->foreign_folders.count < MAX_FOREIGN_FOLDERS &&
                               (entry = readdir(folder));) {
        struct stat status;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
            S_ISDIR(status.st_mode) && is_foreign(&status) &&
            !faccessat(dirfd(folder), entry->d_name, W_OK | X_OK, 0))
            VECTOR_PUSH(&overlays->foreign_folders,
                        arena_format(&overlays->arena, "%s/%s", parent, entry->d_name));
    }
    if (folder)
        closedir(folder);
}

static void list_foreign_folders(struct overlays *overlays)
{
    VECTOR_EACH (folder, &overlays->folders)
        add_foreign_within(overlays, *folder);
    for (size_t i = 0; i < overlays->foreign_folders.count; i++)
        add_foreign_within(overlays, overlays->foreign_folders.items[i]);
}

// One that has gone meanwhile is left out.
static struct error *copy_folder(const struct overlays *overlays, const char *top, const char *real)
{
    struct stat status;
    AUTO_FREE char *copy = overlays_find_copy(overlays, top, real);
    if (stat(real, &status) ||
        (!mkdir(copy, S_IRWXU) && !chmod(copy, (status.st_mode & ALLPERMS) | S_IRWXU)))
        return NULL;
    return error_system("cannot create %s (TMPDIR chooses another place)", copy);
}

struct error *overlays_prepare(const struct overlays *overlays, const char *top)
{
    for (size_t i = 0; i < overlays->folders.count; i++) {
        TRY(copy_folder(overlays, top, overlays->folders.items[i]));
        for (int turn = 0; turn < OVERLAY_TURN_COUNT; turn++) {
            AUTO_FREE char *work = memory_format("%s/" WORK_NAME, top, i, turn);
            if (mkdir(work, S_IRWXU))
                return error_system("cannot create %s (TMPDIR chooses another place)", work);
        }
    }
    VECTOR_EACH (folder, &overlays->foreign_folders)
        TRY(copy_folder(overlays, top, *folder));
    return NULL;
}

static bool write_setting(const char *path, const char *text)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && file_write_all(file, text, strlen(text));
}

// We keep our own ids there.
static bool enter_user_namespace(void)
{
    char user[OPTION_BYTES], group[OPTION_BYTES];
    snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    return !unshare(CLONE_NEWUSER) && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

// `real_folder` was opened before `folder` was covered, and so still leads beneath the overlay.
static bool uncover(const char *place, const char *folder, int real_folder)
{
    if (!mirror_path_is_within(place, folder))
        return true;
    char source[OPTION_BYTES];
    AUTO_CLOSE int real = openat(real_folder, place + strlen(folder) + 1, O_PATH | O_CLOEXEC);
    snprintf(source, sizeof source, "/proc/self/fd/%d", real);
    return real < 0 ? errno == ENOENT : !mount(source, place, NULL, MS_BIND, NULL);
}

// Unless it is volatile, the end of each run would flush the whole file system.
static bool cover(const struct overlays *overlays, size_t index, const char *top,
                  enum overlay_turn turn)
{
    const char *folder = overlays->folders.items[index];
    char options[OPTION_BYTES];
    AUTO_CLOSE int real = open(folder, O_PATH | O_CLOEXEC);
    snprintf(options, sizeof options,
             "lowerdir=/proc/self/fd/%d,upperdir=" CHANGES_NAME ",workdir=" WORK_NAME ",volatile%s",
             real, index, index, (int)turn, overlays->needs_user_namespace ? ",userxattr" : "");
    bool is_whole = !mount("lanewise", folder, "overlay", 0, options) && uncover(top, folder, real);
    VECTOR_EACH (place, &overlays->real_places)
        is_whole = is_whole && uncover(*place, folder, real);
    return is_whole;
}

bool overlays_enter(const struct overlays *overlays, const char *top, enum overlay_turn turn)
{
    if (!overlays->folders.count)
        return true;
    // No mount of ours may spread back to the machine's namespace.
    bool is_whole = (!overlays->needs_user_namespace || enter_user_namespace()) &&
                    !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) &&
                    !chdir(top);
    for (size_t i = 0; is_whole && i < overlays->folders.count; i++)
        is_whole = cover(overlays, i, top, turn);
    return is_whole;
}

static int stop_at_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path, (void)status, (void)place;
    return type != FTW_D;
}

bool overlays_hold_files(const struct overlays *overlays, const char *top)
{
    VECTOR_EACH (folder, &overlays->folders) {
        AUTO_FREE char *changes = overlays_find_copy(overlays, top, *folder);
        if (nftw(changes, stop_at_file, MAX_OPEN_FOLDERS, FTW_PHYS))
            return true;
    }
    return false;
}

// An overlay would hide them.
static bool has_mounts_within(const char *folder)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool has_one = !mounts;
    for (struct mntent *entry; !has_one && (entry = getmntent(mounts));)
        has_one =
            mirror_path_is_within(entry->mnt_dir, folder) && strcmp(entry->mnt_dir, folder) != 0;
    if (mounts)
        endmntent(mounts);
    return has_one;
}

static void add_folder(struct overlays *overlays, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !real[1] || overlays_cover(overlays, real) ||
        find_within(&overlays->real_places, real) != SIZE_MAX || has_mounts_within(real))
        return;
    path_list *folders = &overlays->folders;
    for (size_t i = folders->count; i--;)
        if (mirror_path_is_within(folders->items[i], real))
            folders->items[i] = folders->items[--folders->count];
    VECTOR_PUSH(folders, arena_format(&overlays->arena, "%s", real));
}

struct attempt {
    const struct overlays *overlays;
    const char *top;
};

static bool attempt_entering(void *context)
{
    const struct attempt *attempt = context;
    return overlays_enter(attempt->overlays, attempt->top, OVERLAY_FOR_PROGRAM);
}

// The kernel, a security module, a container or the scratch folder's file system may each refuse.
static bool can_enter(const struct overlays *overlays, const char *scratch_parent)
{
    AUTO_FREE char *top = scratch_make_folder(scratch_parent);
    if (!top)
        return false;
    struct error *error = overlays_prepare(overlays, top);
    bool works = !error && spawn_attempt(attempt_entering, &(struct attempt){overlays, top});
    error_free(error);
    scratch_remove_folder(top);
    return works;
}

void overlays_init(struct overlays *overlays, const path_list *real_places,
                   const char *scratch_parent)
{
    const char *const candidates[] = {"/tmp", "/var/tmp", "/dev/shm", scratch_parent};
    *overlays = (struct overlays){0};
    VECTOR_EACH (place, real_places)
        VECTOR_PUSH(&overlays->real_places, *place);
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        add_folder(overlays, candidates[i]);
    if (!overlays->folders.count || can_enter(overlays, scratch_parent))
        return;
    overlays->needs_user_namespace = true;
    if (can_enter(overlays, scratch_parent))
        list_foreign_folders(overlays);
    else
        overlays->folders.count = 0;
}

void overlays_deinit(struct overlays *overlays)
{
    VECTOR_FREE(&overlays->folders);
    VECTOR_FREE(&overlays->real_places);
    VECTOR_FREE(&overlays->foreign_folders);
    arena_deinit(&overlays->arena);
}

// overlays.h: gives each run temporary folders of its own, in the place of the machine's.
//
// A run gets a mount namespace in which /tmp, /var/tmp, /dev/shm and $TMPDIR are overlays. It reads
// what is really there, such as its own program or its input. What it writes lands in its scratch
// folder: with /tmp as the first of them, a write to /tmp/a/b goes to SCRATCH/changes-0/a/b. Real
// places inside them, such as those of --writable, are mounted back on top.
//
// Without privilege this takes a user namespace too. There the kernel cannot copy a file or folder
// that belongs to another user or group. So such folders as are open to us, which are usual under
// /tmp, are made in the scratch folder beforehand.
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

// Real and absolute, with no slash at the end.
typedef VECTOR(const char *) path_list;

// Zeroed covers nothing.
struct overlays {
    path_list folders;
    path_list real_places;
    path_list foreign_folders; // Parents first.
    bool needs_user_namespace;
    struct arena arena;
};

// Covers the temporary folders that lie within none of `real_places`; or none at all, if a trial of
// it under `scratch_parent` fails. The paths must outlive the overlays.
void overlays_init(struct overlays *overlays, const path_list *real_places,
                   const char *scratch_parent);
void overlays_deinit(struct overlays *overlays);

// Whether a real path lies in one of the folders.
bool overlays_cover(const struct overlays *overlays, const char *path);

// Whether a run can also write its own version of that path.
bool overlays_can_copy(const struct overlays *overlays, const char *path);

// Makes what is needed in `top`, a run's scratch folder.
MUST_CHECK struct error *overlays_prepare(const struct overlays *overlays, const char *top);

// The program has one turn, and a check that looks at what it left has another.
enum overlay_turn { OVERLAY_FOR_PROGRAM, OVERLAY_FOR_CHECK, OVERLAY_TURN_COUNT };

// Moves the calling process there, and changes its working folder. Safe after fork.
bool overlays_enter(const struct overlays *overlays, const char *top, enum overlay_turn turn);

// Where a run's own version of a covered path is, if it has one. The caller frees it.
char *overlays_find_copy(const struct overlays *overlays, const char *top, const char *path);

// Whether the run has left any file in them.
bool overlays_hold_files(const struct overlays *overlays, const char *top);

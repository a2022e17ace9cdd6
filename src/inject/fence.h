// fence.h: keeps runs from changing the user's real files, with Landlock, which needs no privilege.
//
// A run may write to its scratch folder, its own versions of the temporary folders (overlays.h),
// devices and caches; beside a compared file that has an absolute path; and where --writable says.
// It may signal only its own processes.
#pragma once
#include "inject/overlays.h"
#include "inject/request.h"

enum fence_verdict {
    FENCE_FORBIDS,
    FENCE_TOLERATES, // Runs can write there, but do not have a copy each.
    FENCE_COPIES,    // Each run writes a version of its own.
    FENCE_ALLOWS,
};

// Zeroed is unset.
struct fence {
    VECTOR(struct fence_gap {
        const char *path; // Real, where it exists.
        enum fence_verdict verdict;
    }) gaps;
    VECTOR(struct fence_compared {
        const char *path;  // Real; NULL if it was given as a relative one.
        bool is_copied;    // Each run has its own.
        bool is_removable; // Runs share it, and can make it anew.
    }) compared;           // In the request's order.
    struct overlays overlays;
    struct arena arena;
    bool is_enforced; // It takes Linux 5.19.
};

MUST_CHECK struct error *fence_init(struct fence *fence, const struct inject_request *request,
                                    const char *scratch_parent);
void fence_deinit(struct fence *fence);

// Of a write to a real path, whether or not the fence is enforced.
enum fence_verdict fence_judge(const struct fence *fence, const char *path);

// Confines the calling process, and all that it starts, for good. `top` is its scratch folder, in
// which the overlays are prepared. Safe after fork. After a failure the process must not go on.
MUST_CHECK bool fence_enter(const struct fence *fence, const char *top);

// campaign.h: a fault-injection campaign: two clean runs, and then the trials, side by side.
//
// Each trial reaches the file as it ends. A signal ends the campaign, and the trials under way.
#pragma once
#include "inject/request.h"

#include <stddef.h>

// Each is called by one thread at a time.
struct campaign_hooks {
    void (*announce)(void *context, const char *message);
    void (*show_progress)(void *context, int64_t finished, int64_t total);
    // A replayed trial's standard output and error.
    void (*show_output)(const char *stdout_path, const char *stderr_path);
    void *context;
};

struct campaign_result {
    char *path;  // Set once a file holds the campaign, even on failure. The caller frees it.
    char *story; // Of a replayed trial. The caller frees it.
};

MUST_CHECK struct error *campaign_run(const struct inject_request *request,
                                      const struct campaign_hooks *hooks,
                                      struct campaign_result *result);

// start_finder.h: where in a host process the requested function or line lies, as its libraries
// come and go. It remembers each file's answer, so one finder serves many runs, on one thread.
#pragma once
#include "binary/code_search.h"
#include "capture/address_space.h"
#include "source/step/request.h"
#include "target/debug/breakpoints.h"

struct start_finder {
    const struct step_request *request;
    struct modules modules;
    VECTOR(struct module_starts {
        bool is_searched;
        struct code_matches matches;
        uint64_t loader_hook; // Which the dynamic loader calls after loading or unloading.
    }) by_module;
    bool has_found, has_file, is_indirect;
    uint32_t next_line;
};

void start_finder_init(struct start_finder *finder, const struct step_request *request);
void start_finder_deinit(struct start_finder *finder);

// Replaces `starts`. A match in the program hides any in libraries. Returns the address of the
// loader's hook if more libraries could change the answer, else 0.
uint64_t start_finder_list(struct start_finder *finder, pid_t tid, address_list *starts);

// Why a run ended after only that many visits.
MUST_CHECK struct error *start_finder_explain(const struct start_finder *finder, int64_t visits);

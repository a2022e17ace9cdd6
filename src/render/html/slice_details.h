// slice_details.h: what the page shows of a slice only when it is selected: its arguments, a
// kernel's shape, or what a thread was doing meanwhile. Equal ones are kept once, within a budget.
#pragma once
#include "analysis/host/host_activity.h"
#include "analysis/names/user_code.h"
#include "render/html/dictionary.h"
#include "render/html/lanes.h"

// Start as `SCOPED(slice_details) details = {dictionary, host, {trace}};`.
struct slice_details {
    struct dictionary *dictionary;
    struct host_activity *host;
    struct user_code code;
    struct string_pool texts; // JSON objects.
    size_t size;
    int64_t left_out; // Slices that came after the budget was spent.
};

void slice_details_deinit(struct slice_details *details);

// Returns the page's number for them; 0 for none. A wait for the host is named after its cause.
uint32_t slice_details_add(struct slice_details *details, struct slice *slice);

// Appends the member `details`.
void slice_details_put(struct buffer *out, const struct slice_details *details);

// window.h: the last seconds of a recording that is still being written, in bounded memory.
//
// What it holds is written out as a small, whole recording, which the ordinary importer reads. That
// has only the definitions that its events need, so its cost does not grow with the run.
#pragma once
#include "recording/batch.h"
#include "recording/device_records.h"
#include "recording/probe_records.h"
#include "recording/window/record_cache.h"
#include "recording/writer.h"

// The records of one flush: each is its type, then its fields.
struct window_slice {
    int64_t end_ns;
    VECTOR(int64_t) words;
};

// What a thread was doing when the window began.
struct thread_memory {
    struct record_state state;
    struct record_sleep sleep;
};

// A range that was open when the window began. Its end may be read before its start.
struct open_range {
    struct record_annotation start;
    bool has_start, has_end;
};

struct recording_window {
    int64_t length_ns;
    int64_t first_ns;         // When the recording began.
    int64_t start_ns, end_ns; // What it covers: less than `length_ns` if events come very fast.
    bool is_final, has_device;
    int64_t lost_events;        // Since the recording began.
    struct string_pool remarks; // The recorder's first few.

    struct record_sampler sampler;
    struct record_cache definitions;
    struct record_cache past_work; // The launches of operations that may still be queued.
    struct map threads;            // From a thread's number to its struct thread_memory.
    struct map open_ranges;        // From a scope and a range's number to its struct open_range.
    struct string_pool span_rules;
    VECTOR(struct window_slice) slices;
    struct window_slice filling;
};

void recording_window_init(struct recording_window *window, int64_t length_ns);
void recording_window_deinit(struct recording_window *window);

// Takes the contents of the recording's next chunk.
void recording_window_add(struct recording_window *window, struct cursor contents);

// Writes and flushes all but the file's header.
void recording_window_write(struct recording_window *window, struct writer *writer);

// The record after `entry`, or the first if that is NULL; NULL after the last.
static inline const int64_t *slice_next(const struct window_slice *slice, const int64_t *entry)
{
    entry = entry ? entry + 1 + record_schema_of((uint64_t)*entry)->width : slice->words.items;
    return entry && entry < slice->words.items + slice->words.count ? entry : NULL;
}

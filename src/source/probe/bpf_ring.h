// bpf_ring.h: a ring buffer that BPF programs write and we read. It is readable, for `poll`, while
// it holds records. A fork shares it.
#pragma once
#include "base/cursor.h"
#include "base/error.h"

// Zeroed is unset.
struct bpf_ring {
    int descriptor;
    size_t size;
    uint64_t *read_place; // Counts bytes since the start, as the writers' place does.
    const uint8_t *writer_pages;
};

// `size` is a power of two, and at least a page. The caller deinitialises even on failure.
MUST_CHECK struct error *bpf_ring_init(struct bpf_ring *ring, const char *name, size_t size);
void bpf_ring_deinit(struct bpf_ring *ring);

// Later forks get none of its memory, and must not use it.
void bpf_ring_hide_from_forks(const struct bpf_ring *ring);

// Passes on each record that has arrived, and only then moves `read_place`. Returns false if the
// ring was empty.
bool bpf_ring_drain(const struct bpf_ring *ring, void (*take)(void *context, struct cursor record),
                    void *context);

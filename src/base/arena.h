// arena.h: many small allocations that never move and are freed together. Zeroed is empty.
#pragma once
#include <stddef.h>

struct arena {
    struct arena_block *newest;
    char *free_space;
    size_t left;
};

void arena_deinit(struct arena *arena);

// Returns zeroed memory, aligned to 8 bytes.
__attribute__((returns_nonnull)) void *arena_new(struct arena *arena, size_t size);

// Copies `length` bytes and adds a terminator.
__attribute__((returns_nonnull)) char *arena_copy_text(struct arena *arena, const char *text,
                                                       size_t length);
__attribute__((returns_nonnull, format(printf, 2, 3))) char *arena_format(struct arena *arena,
                                                                          const char *format, ...);

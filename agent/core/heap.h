// heap.h: memory that takes no system call, as `malloc` may, which the program may have forbidden.
// For any thread, and the child of a fork.
#pragma once
#include <stddef.h>

// Not zeroed. Once its own store is used up it does call `malloc`, and may return NULL.
void *heap_allocate(size_t size);

// `size` is the one that was asked for. NULL is ignored.
void heap_free(void *memory, size_t size);

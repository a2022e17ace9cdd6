// memory_cache.h: reads another process's memory in blocks, for walking many small structures.
//
// What lies in one block is of one moment, too.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { CACHE_BLOCK_BYTES = 2048, CACHE_BLOCK_COUNT = 61 };

struct memory_cache {
    pid_t pid;
    uint64_t starts[CACHE_BLOCK_COUNT]; // 0 for none.
    uint8_t blocks[CACHE_BLOCK_COUNT][CACHE_BLOCK_BYTES];
};

// Forgets everything, so that the next reads are fresh.
void memory_cache_reset(struct memory_cache *cache, pid_t pid);

// `cache` is a struct memory_cache.
bool memory_cache_read(void *cache, uint64_t address, void *bytes, size_t size);

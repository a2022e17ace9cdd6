#include "target/memory_cache.h"

#include "target/process.h"

#include <sys/param.h>

void memory_cache_reset(struct memory_cache *cache, pid_t pid)
{
    cache->pid = pid;
    memset(cache->starts, 0, sizeof cache->starts);
}

static const uint8_t *find_block(struct memory_cache *cache, uint64_t start)
{
    size_t slot = start / CACHE_BLOCK_BYTES % CACHE_BLOCK_COUNT;
    if (!start)
        return NULL;
    if (cache->starts[slot] != start) {
        size_t size =
            process_read_memory(cache->pid, start, cache->blocks[slot], CACHE_BLOCK_BYTES);
        cache->starts[slot] = size == CACHE_BLOCK_BYTES ? start : 0;
    }
    return cache->starts[slot] ? cache->blocks[slot] : NULL;
}

bool memory_cache_read(void *cache, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        size_t into = (address + done) % CACHE_BLOCK_BYTES;
        const uint8_t *block = find_block(cache, address + done - into);
        if (!block)
            return false;
        piece = MIN(size - done, CACHE_BLOCK_BYTES - into);
        memcpy((uint8_t *)bytes + done, block + into, piece);
    }
    return true;
}

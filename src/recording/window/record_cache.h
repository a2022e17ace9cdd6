// record_cache.h: records by what they define, in bounded memory.
//
// It has two generations. When the newer is full the older is dropped, and with it whatever has
// been neither stored nor looked up for a whole generation.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "recording/record_schema.h"

struct record_cache {
    size_t generation_limit; // In entries.
    struct cache_generation {
        struct map places;
        struct buffer bytes;
    } newer, older;
};

void record_cache_init(struct record_cache *cache, size_t generation_limit);
void record_cache_deinit(struct record_cache *cache);

// Replaces what the key had.
void record_cache_put(struct record_cache *cache, struct record_key key, const void *bytes,
                      size_t size);

// Appends what the key has, if anything, to `out`.
void record_cache_get(struct record_cache *cache, struct record_key key, struct buffer *out);

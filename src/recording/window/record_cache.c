#include "recording/window/record_cache.h"

enum { GENERATION_BYTE_LIMIT = 16 << 20 };

struct place {
    uint32_t offset, size;
};

static struct cache_generation empty_generation(void)
{
    return (struct cache_generation){MAP_OF(struct record_key, struct place)};
}

static void generation_deinit(struct cache_generation *generation)
{
    map_deinit(&generation->places);
    buffer_deinit(&generation->bytes);
}

void record_cache_init(struct record_cache *cache, size_t generation_limit)
{
    *cache = (struct record_cache){generation_limit, empty_generation(), empty_generation()};
}

void record_cache_deinit(struct record_cache *cache)
{
    generation_deinit(&cache->newer);
    generation_deinit(&cache->older);
}

void record_cache_put(struct record_cache *cache, struct record_key key, const void *bytes,
                      size_t size)
{
    struct cache_generation *newer = &cache->newer;
    if (newer->places.count >= cache->generation_limit ||
        newer->bytes.size >= GENERATION_BYTE_LIMIT) {
        generation_deinit(&cache->older);
        cache->older = *newer;
        *newer = empty_generation();
    }
    *(struct place *)map_ensure(&newer->places, &key) =
        (struct place){(uint32_t)newer->bytes.size, (uint32_t)size};
    buffer_append(&newer->bytes, bytes, size);
}

static bool generation_get(const struct cache_generation *generation, struct record_key key,
                           struct buffer *out)
{
    const struct place *place = map_find(&generation->places, &key);
    if (!place || !place->size)
        return false;
    buffer_append(out, generation->bytes.bytes + place->offset, place->size);
    return true;
}

void record_cache_get(struct record_cache *cache, struct record_key key, struct buffer *out)
{
    size_t start = out->size;
    if (!generation_get(&cache->newer, key, out) && generation_get(&cache->older, key, out))
        record_cache_put(cache, key, out->bytes + start, out->size - start);
}

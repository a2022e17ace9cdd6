#include "base/map.h"

#include "base/vector.h"

#include <assert.h>

void map_deinit(struct map *map)
{
    free(map->keys);
    free(map->values);
    hash_index_deinit(&map->index);
    *map = (struct map){.key_size = map->key_size, .value_size = map->value_size};
}

static bool find_hashed(const struct map *map, const void *key, uint32_t hash, uint32_t *number)
{
    struct hash_search search = hash_search_begin(&map->index, hash);
    while (hash_search_next(&search, number))
        if (!memcmp(map_key(map, *number), key, map->key_size))
            return true;
    return false;
}

static void grow(struct map *map)
{
    size_t capacity = map->capacity;
    map->keys = vector_grow(map->keys, &capacity, map->count + 1, map->key_size);
    map->values = memory_resize(map->values, capacity * map->value_size, 1);
    map->capacity = capacity;
}

uint32_t map_intern(struct map *map, const void *key)
{
    assert(map->key_size);
    uint32_t number, hash = hash_bytes(key, map->key_size);
    if (find_hashed(map, key, hash, &number))
        return number;
    if (map->count == map->capacity)
        grow(map);
    hash_index_add(&map->index, hash, (uint32_t)map->count);
    number = (uint32_t)map->count++;
    memcpy(map->keys + number * map->key_size, key, map->key_size);
    memset(map_value(map, number), 0, map->value_size);
    return number;
}

bool map_find_number(const struct map *map, const void *key, uint32_t *number)
{
    return find_hashed(map, key, hash_bytes(key, map->key_size), number);
}

void *map_find(const struct map *map, const void *key)
{
    uint32_t number;
    return map_find_number(map, key, &number) ? map_value(map, number) : NULL;
}

void *map_ensure(struct map *map, const void *key)
{
    uint32_t number = map_intern(map, key);
    return map_value(map, number);
}

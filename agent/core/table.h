// table.h: a hash table from bytes to two numbers. Zeroed is empty.
//
// Unlike the maps of src/base it needs only libc, and survives running out of memory.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Never moves. A zero follows the key.
struct table_entry {
    struct table_entry *next;
    int64_t values[2];
    uint32_t hash, kind;
    size_t size;
    char key[];
};

struct table {
    struct table_entry **buckets;
    size_t count, bucket_count, key_bytes;
};

void table_deinit(struct table *table);

// Keys of different kinds are different keys. Returns NULL if it is absent.
struct table_entry *table_find(const struct table *table, uint32_t kind, const void *key,
                               size_t size);

// Adds an entry with zeroed values if need be. Returns NULL if there is no memory.
struct table_entry *table_ensure(struct table *table, uint32_t kind, const void *key, size_t size);

#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t doubled = *capacity ? *capacity * 2 : 8;
    size_t grown = doubled > wanted ? doubled : wanted;
    items = memory_resize(items, grown, item_size);
    *capacity = grown;
    return items;
}

void vector_release(void *vector)
{
    VECTOR(void) untyped;
    memcpy(&untyped, vector, sizeof untyped);
    free(untyped.items);
    memset(vector, 0, sizeof untyped);
}

void vectors_release(void *vector_of_vectors)
{
    VECTOR(VECTOR(void)) outer;
    memcpy(&outer, vector_of_vectors, sizeof outer);
    for (size_t i = 0; i < outer.count; i++)
        vector_release(&outer.items[i]);
    vector_release(vector_of_vectors);
}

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

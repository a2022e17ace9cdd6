// vector.h: a typed, growable array. A zeroed vector is empty.
//
// The macros evaluate their vector more than once. Growing it moves its items.
#pragma once
#include "base/memory.h"

#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): types and declared names take no parentheses.
#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// Declares `item` as a pointer to each item in turn. The loop must not grow the vector.
#define VECTOR_EACH(item, vector)                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

// Makes room for `wanted` items in all.
#define VECTOR_RESERVE(vector, wanted)                                                        \
    ((wanted) > (vector)->capacity                                                            \
         ? (void)((vector)->items = vector_grow((vector)->items, &(vector)->capacity, wanted, \
                                                sizeof *(vector)->items))                     \
         : (void)0)

// Appends a value, which may be a compound literal and may refer to the vector.
#define VECTOR_PUSH(vector, ...)                                                         \
    do {                                                                                 \
        __typeof__(*(vector)->items) pushed_item = (__VA_ARGS__);                        \
        if (!(vector)->items || (vector)->count == (vector)->capacity)                   \
            (vector)->items = vector_grow((vector)->items, &(vector)->capacity,          \
                                          (vector)->count + 1, sizeof *(vector)->items); \
        (vector)->items[(vector)->count++] = pushed_item;                                \
    } while (0)

// Lengthens the vector, with zeroed items, until it has at least `wanted`.
#define VECTOR_EXTEND(vector, wanted)                                             \
    do {                                                                          \
        size_t extended_count = (wanted);                                         \
        if (extended_count > (vector)->count) {                                   \
            VECTOR_RESERVE(vector, extended_count);                               \
            memset((vector)->items + (vector)->count, 0,                          \
                   (extended_count - (vector)->count) * sizeof *(vector)->items); \
            (vector)->count = extended_count;                                     \
        }                                                                         \
    } while (0)

#define VECTOR_LAST(vector) (&(vector)->items[(vector)->count - 1])

#define VECTOR_SORT(vector, compare)                                                 \
    ((vector)->count > 1                                                             \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare) \
         : (void)0)

#define VECTOR_FREE(vector) vector_release(vector)

// Marks a vector that is freed when it leaves scope.
#define AUTO_VECTOR __attribute__((cleanup(vector_release)))

// The same for a vector of vectors, which are all freed.
#define AUTO_VECTORS __attribute__((cleanup(vectors_release)))

// -1, 0 or 1, for comparison functions.
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t wanted,
                                                   size_t item_size);
void vector_release(void *vector);
void vectors_release(void *vector_of_vectors);

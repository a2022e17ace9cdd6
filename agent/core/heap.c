// heap.c: pieces are cut from one static store, in sizes that are powers of two. A freed piece goes
// on the list of its size, for good. There is no lock, since waiting for one is a system call.
//
// A list's head holds its first piece's place, and a count of changes. Without the count, a thread
// that paused while taking the first piece could not tell that others had taken it and put it back,
// and would install a successor that is in use by now.
#include "core/heap.h"

#include "core/host.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

// The store takes memory only as it is used, and holds the most that a few threads can remember.
enum { UNIT_BYTES = 64, UNIT_COUNT = (32 << 20) / UNIT_BYTES, ORDER_COUNT = 13 };

static const uint64_t ONE_CHANGE = UINT64_C(1) << 32;

static struct unit {
    alignas(UNIT_BYTES) _Atomic uint32_t next; // While it is free. Unit 0 stands for none.
} store[UNIT_COUNT];

static _Atomic uint64_t used_units = 1, lists[ORDER_COUNT];

static unsigned size_order(size_t size)
{
    unsigned order = 0;
    while (order < ORDER_COUNT && (size_t)UNIT_BYTES << order < size)
        order++;
    return order;
}

static uint64_t with_first(uint64_t head, uint32_t first)
{
    return (head & ~(ONE_CHANGE - 1)) + ONE_CHANGE + first;
}

// The piece may be another thread's by now; the head has then changed, and the result is not used.
__attribute__((no_sanitize("thread"))) static uint32_t peek_next(uint32_t unit)
{
    return *(volatile uint32_t *)&store[unit].next;
}

static void *take_freed(_Atomic uint64_t *list)
{
    for (uint64_t head = *list; (uint32_t)head;)
        if (atomic_compare_exchange_weak(list, &head, with_first(head, peek_next((uint32_t)head))))
            return &store[(uint32_t)head];
    return NULL;
}

static void *take_new(uint64_t units)
{
    uint64_t first = atomic_fetch_add(&used_units, units);
    return first + units <= UNIT_COUNT ? &store[first] : NULL;
}

void *heap_allocate(size_t size)
{
    unsigned order = size_order(size);
    void *piece = NULL;
    if (order < ORDER_COUNT && !(piece = take_freed(&lists[order])))
        piece = take_new(UINT64_C(1) << order);
    if (piece)
        return piece;
    PRESERVE_HOST_STATE();
    return malloc(size);
}

void heap_free(void *memory, size_t size)
{
    uintptr_t offset = (uintptr_t)memory - (uintptr_t)store;
    if (offset >= sizeof store) {
        PRESERVE_HOST_STATE();
        free(memory);
        return;
    }
    uint32_t unit = (uint32_t)(offset / UNIT_BYTES);
    _Atomic uint64_t *list = &lists[size_order(size)];
    uint64_t head = *list;
    do
        atomic_store_explicit(&store[unit].next, (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(list, &head, with_first(head, unit)));
}

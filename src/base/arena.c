#include "base/arena.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <string.h>

enum { BLOCK_BYTES = 32 << 10, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *older;
    char bytes[];
};

void arena_deinit(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}

void *arena_new(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->newest || size > arena->left) {
        size_t room = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        struct arena_block *block = memory_new(1, sizeof *block + room);
        arena->left = room;
        block->older = arena->newest;
        arena->newest = block;
        arena->free_space = block->bytes;
    }
    void *memory = arena->free_space;
    arena->free_space += size;
    arena->left -= size;
    return memory;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_new(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    va_list values;
    va_start(values, format);
    buffer_vformat(&text, format, values);
    va_end(values);
    return arena_copy_text(arena, (const char *)text.bytes, text.size);
}

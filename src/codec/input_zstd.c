// input_zstd.c: zstd, of one frame or of several end to end.
#include "base/cursor.h"
#include "base/memory.h"
#include "base/memory_guard.h"
#include "codec/input_filter.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { MAX_WINDOW_LOG = 31 }; // As much as `zstd --long` can ask for.

struct zstd_state {
    ZSTD_DStream *stream;
    bool is_inside_frame;
};

static bool zstd_recognizes(const uint8_t *head, size_t size)
{
    struct cursor cursor = cursor_over(head, size);
    uint64_t magic = cursor_number(&cursor, 4);
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static void *zstd_open(struct input *encoded)
{
    (void)encoded;
    struct zstd_state *state = memory_new(1, sizeof *state);
    state->stream = ZSTD_createDStream();
    if (state->stream)
        ZSTD_DCtx_setParameter(state->stream, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return state;
}

static size_t zstd_read(void *opaque, struct input *encoded, uint8_t *out, size_t size,
                        const char **damage)
{
    struct zstd_state *state = opaque;
    ZSTD_outBuffer plain = {.dst = out, .size = size};
    if (!state->stream)
        memory_exhausted();
    while (!plain.pos && !*damage) {
        ZSTD_inBuffer packed = {0};
        packed.src = input_peek(encoded, 1, &packed.size);
        if (!packed.size && !state->is_inside_frame)
            break;
        size_t result = ZSTD_decompressStream(state->stream, &plain, &packed);
        input_skip(encoded, packed.pos);
        state->is_inside_frame = result != 0;
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            memory_exhausted();
        if (ZSTD_isError(result))
            *damage = "the zstd data is corrupt";
        else if (!packed.size && !plain.pos && state->is_inside_frame)
            *damage = "the zstd data is cut short";
    }
    return plain.pos;
}

static void zstd_close(void *opaque)
{
    struct zstd_state *state = opaque;
    ZSTD_freeDStream(state->stream);
    free(state);
}

const struct input_filter zstd_filter = {zstd_recognizes, zstd_open, zstd_read, zstd_close};

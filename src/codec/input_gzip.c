// input_gzip.c: gzip, of one member or of several end to end.
#include "base/memory.h"
#include "codec/input_filter.h"

#include <isa-l/igzip_lib.h>
#include <sys/param.h>

enum { MAX_STEP_BYTES = 1 << 30 }; // ISA-L counts in 32 bits.

static bool gzip_recognizes(const uint8_t *head, size_t size)
{
    return size >= 2 && head[0] == 0x1f && head[1] == 0x8b;
}

static void *gzip_open(struct input *encoded)
{
    (void)encoded;
    struct inflate_state *state = memory_new(1, sizeof *state);
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
    return state;
}

// Passes over the zeros with which tapes and some copies pad a file, as gzip does.
static bool begin_next_member(struct inflate_state *state, struct input *encoded,
                              const char **damage)
{
    size_t size;
    const uint8_t *bytes;
    while (bytes = input_peek(encoded, 2, &size), size && !bytes[0])
        input_skip(encoded, 1);
    if (!gzip_recognizes(bytes, size)) {
        *damage = size ? "other data follows the gzip stream" : NULL;
        return false;
    }
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP;
    return true;
}

static size_t gzip_read(void *opaque, struct input *encoded, uint8_t *out, size_t size,
                        const char **damage)
{
    struct inflate_state *state = opaque;
    state->next_out = out;
    state->avail_out = (uint32_t)MIN(size, MAX_STEP_BYTES);
    while (state->next_out == out && !*damage) {
        if (state->block_state == ISAL_BLOCK_FINISH && !begin_next_member(state, encoded, damage))
            break;
        size_t available;
        const uint8_t *bytes = input_peek(encoded, FILTER_HEAD_BYTES, &available);
        state->next_in = (uint8_t *)bytes;
        state->avail_in = (uint32_t)MIN(available, MAX_STEP_BYTES);
        int result = isal_inflate(state);
        size_t used = (size_t)(state->next_in - bytes);
        input_skip(encoded, used);
        if (result < 0)
            *damage = "the gzip data is corrupt";
        else if (!used && state->next_out == out && state->block_state != ISAL_BLOCK_FINISH)
            *damage = "the gzip data is cut short";
    }
    return (size_t)(state->next_out - out);
}

const struct input_filter gzip_filter = {gzip_recognizes, gzip_open, gzip_read, free};

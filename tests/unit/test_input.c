// Streams give the same plain bytes, however they were packed and however they are read.
#include "base/memory.h"
#include "check.h"
#include "codec/input.h"

#include <isa-l/igzip_lib.h>
#include <string.h>
#include <zstd.h>

typedef void packer(struct buffer *out, const uint8_t *bytes, size_t size);

static void pack_gzip(struct buffer *out, const uint8_t *bytes, size_t size)
{
    AUTO_FREE struct isal_zstream *stream = memory_new(1, sizeof *stream);
    isal_deflate_stateless_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (uint32_t)size;
    stream->avail_out = (uint32_t)size + 1000;
    stream->next_out = buffer_reserve(out, stream->avail_out);
    assert_int_equal(isal_deflate_stateless(stream), COMP_OK);
    out->size += stream->total_out;
}

static void pack_zstd(struct buffer *out, const uint8_t *bytes, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    out->size += ZSTD_compress(buffer_reserve(out, room), room, bytes, size, 1);
}

static packer *const packers[] = {pack_gzip, pack_zstd};

static void make_text(struct buffer *text, int lines)
{
    for (int i = 0; i < lines; i++)
        buffer_format(text, "line %d\n", i * 7919);
}

// Returns whether the stream was damaged.
static bool unpack(const void *bytes, size_t size, struct buffer *plain)
{
    struct input *input;
    assert_succeeds(input_open_memory(bytes, size, &input));
    assert_succeeds(input_read_all(input, plain, SIZE_MAX));
    assert_int_equal(input_offset(input), plain->size);
    bool is_damaged = input_damage(input);
    input_close(input);
    return is_damaged;
}

static void assert_unpacks_to(const void *bytes, size_t size, const char *text)
{
    SCOPED(buffer) plain = {0};
    assert_false(unpack(bytes, size, &plain));
    assert_string_equal(buffer_text(&plain), text);
}

static void members_and_frames_join_into_one_stream(void **state)
{
    SCOPED(buffer) text = {0};
    make_text(&text, 60000);
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        SCOPED(buffer) packed = {0};
        packers[i](&packed, text.bytes, 5);
        packers[i](&packed, text.bytes + 5, 300000);
        packers[i](&packed, text.bytes + 300005, text.size - 300005);
        assert_unpacks_to(packed.bytes, packed.size, buffer_text(&text));
    }
}

static void packed_data_cut_anywhere_gives_a_prefix_and_says_so(void **state)
{
    SCOPED(buffer) text = {0};
    make_text(&text, 100);
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        SCOPED(buffer) packed = {0};
        packers[i](&packed, text.bytes, text.size);
        for (size_t cut = 4; cut < packed.size; cut++) {
            SCOPED(buffer) plain = {0};
            assert_true(unpack(packed.bytes, cut, &plain));
            assert_memory_equal(plain.bytes, text.bytes, plain.size);
        }
    }
}

static void a_wrong_checksum_is_damage(void **state)
{
    SCOPED(buffer) packed = {0};
    SCOPED(buffer) plain = {0};
    pack_gzip(&packed, (const uint8_t *)"some text", 9);
    packed.bytes[packed.size - 6] ^= 1;
    assert_true(unpack(packed.bytes, packed.size, &plain));
}

static void text_becomes_utf8_without_a_mark(void **state)
{
    assert_unpacks_to("\xef\xbb\xbf[1]", 6, "[1]");
    assert_unpacks_to("\xff\xfe[\0\xe9\0\x3d\xd8\x00\xde", 10, "[\xc3\xa9\xf0\x9f\x98\x80");
    assert_unpacks_to("\xfe\xff\0[\0]", 6, "[]");
    assert_unpacks_to("[\0 \0]\0", 6, "[ ]");
    assert_unpacks_to("\0[\0 \0]", 6, "[ ]");
    assert_unpacks_to("\xff\xfe[\0\x3d\xd8", 6, "[\xef\xbf\xbd");
    assert_unpacks_to("\xff\xfe\x00\xde[\0\x3d\xd8]\0", 10, "\xef\xbf\xbd[\xef\xbf\xbd]");
}

static void utf16_pairs_survive_every_refill_and_an_odd_byte_is_damage(void **state)
{
    SCOPED(buffer) wide = {0}, narrow = {0}, plain = {0};
    buffer_append(&wide, "\xff\xfe", 2);
    for (int i = 0; i < 100000; i++) {
        buffer_append(&wide, "\x3d\xd8\x00\xde", 4);
        buffer_append_text(&narrow, "\xf0\x9f\x98\x80");
    }
    assert_unpacks_to(wide.bytes, wide.size, buffer_text(&narrow));
    buffer_append_byte(&wide, 'x');
    assert_true(unpack(wide.bytes, wide.size, &plain));
    assert_int_equal(plain.size, narrow.size);
}

static void peeking_further_than_the_stream_gives_what_there_is(void **state)
{
    SCOPED(buffer) text = {0};
    make_text(&text, 30000);
    struct input *input;
    size_t size;
    assert_succeeds(input_open_memory(text.bytes, text.size, &input));
    input_skip(input, 10);
    const uint8_t *rest = input_peek(input, SIZE_MAX, &size);
    assert_int_equal(size, text.size - 10);
    assert_memory_equal(rest, text.bytes + 10, size);
    SCOPED(buffer) all = {0};
    assert_fails_with(input_read_all(input, &all, 1000), "limit");
    input_close(input);
}

static void other_archives_are_refused_with_a_cure(void **state)
{
    struct input *input;
    assert_fails_with(input_open_memory("\3757zXZ\0\0", 7, &input), "xzcat");
    char tar[512] = {'a', [257] = 'u', 's', 't', 'a', 'r'};
    assert_fails_with(input_open_memory(tar, sizeof tar, &input), "tar xf");
    assert_fails_with(input_open("/", &input), "folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_and_frames_join_into_one_stream),
        cmocka_unit_test(packed_data_cut_anywhere_gives_a_prefix_and_says_so),
        cmocka_unit_test(a_wrong_checksum_is_damage),
        cmocka_unit_test(text_becomes_utf8_without_a_mark),
        cmocka_unit_test(utf16_pairs_survive_every_refill_and_an_odd_byte_is_damage),
        cmocka_unit_test(peeking_further_than_the_stream_gives_what_there_is),
        cmocka_unit_test(other_archives_are_refused_with_a_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

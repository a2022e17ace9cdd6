#include "recording/writer.h"

#include "base/audience.h"
#include "base/destination.h"
#include "base/file.h"
#include "recording/batch.h"

#include <errno.h>
#include <unistd.h>

enum { FLUSH_BYTES = 2 << 20, MAX_REMEMBERED_STRINGS = 1 << 16, MAX_REMEMBERED_BYTES = 8 << 20 };

static void write_packed(struct writer *writer)
{
    if (!writer->failure_code) {
        if (file_write_all(writer->descriptor, writer->packed.bytes, writer->packed.size))
            writer->written_bytes += (int64_t)writer->packed.size;
        else
            writer->failure_code = errno;
    }
    writer->packed.size = 0;
}

// A new file rather than the old one emptied, which others may be able to read or may have linked.
static int create_private(const char *path)
{
    if (destination_is_in_place(path))
        return destination_open_in_place(path);
    if (unlink(path) && errno != ENOENT)
        return -1;
    return audience_create_file((struct audience){0}, path);
}

struct error *writer_init(struct writer *writer, const char *path)
{
    *writer = (struct writer){.path = memory_copy_text(path)};
    writer->descriptor = create_private(path);
    if (writer->descriptor < 0)
        return error_system("cannot create %s", path);
    chunk_append_file_header(&writer->packed);
    write_packed(writer);
    return writer_failure(writer);
}

void writer_deinit(struct writer *writer)
{
    if (writer->path)
        descriptor_close(&writer->descriptor);
    memory_release(&writer->path);
    for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
        VECTOR_FREE(&writer->pending[type]);
    string_pool_deinit(&writer->strings);
    buffer_deinit(&writer->new_strings);
    buffer_deinit(&writer->plain);
    buffer_deinit(&writer->packed);
    chunk_packer_deinit(&writer->packer);
}

static void count_pending(struct writer *writer, size_t bytes)
{
    writer->pending_bytes += bytes;
    if (writer->pending_bytes >= FLUSH_BYTES)
        writer_flush(writer);
}

static void tally_loss(struct writer *writer, const struct record_loss *loss)
{
    int64_t id = loss->message - writer->forgotten_strings;
    bool is_remembered = id > 0 && (size_t)id <= writer->strings.strings.count;
    loss_tally_add(&writer->losses,
                   is_remembered ? string_pool_text(&writer->strings, (string_id)id) : "",
                   loss->count);
}

void writer_append(struct writer *writer, unsigned type, const void *record)
{
    size_t width = record_schema_of(type)->width;
    assert(width && width <= RECORD_MAX_FIELDS);
    if (type == RECORD_LOSS)
        tally_loss(writer, record);
    pending_fields *pending = &writer->pending[type];
    VECTOR_RESERVE(pending, pending->count + width);
    memcpy(pending->items + pending->count, record, record_size(type));
    pending->count += width;
    count_pending(writer, record_size(type));
}

static int64_t count_strings(const struct writer *writer)
{
    return writer->forgotten_strings + (int64_t)writer->strings.strings.count;
}

static int64_t intern(struct writer *writer, const char *text, size_t length)
{
    if (writer->strings.strings.count >= MAX_REMEMBERED_STRINGS ||
        writer->remembered_bytes >= MAX_REMEMBERED_BYTES) {
        writer->forgotten_strings = count_strings(writer);
        writer->remembered_bytes = 0;
        string_pool_deinit(&writer->strings);
    }
    int64_t known = count_strings(writer);
    int64_t id = writer->forgotten_strings + string_pool_intern(&writer->strings, text, length);
    if (id > known) {
        buffer_append_varint(&writer->new_strings, length);
        buffer_append(&writer->new_strings, text, length);
        writer->remembered_bytes += length;
        count_pending(writer, length);
    }
    return id;
}

int64_t writer_string(struct writer *writer, const char *text, size_t length)
{
    if (length <= RECORDING_MAX_STRING_BYTES)
        return length ? intern(writer, text, length) : 0;
    SCOPED(buffer) cut = {0};
    buffer_append(&cut, text, RECORDING_MAX_STRING_BYTES - strlen("..."));
    buffer_append_text(&cut, "...");
    return intern(writer, buffer_text(&cut), cut.size);
}

int64_t writer_text(struct writer *writer, const char *text)
{
    return text ? writer_string(writer, text, strlen(text)) : 0;
}

void writer_text_fact(struct writer *writer, const char *name, const char *text)
{
    struct record_fact fact = {writer_text(writer, name), FACT_TEXT, writer_text(writer, text)};
    RECORD_WRITE(writer, RECORD_FACT, fact);
}

void writer_count_fact(struct writer *writer, const char *name, int64_t more)
{
    RECORD_WRITE(writer, RECORD_FACT,
                 (struct record_fact){writer_text(writer, name), FACT_COUNT, more});
}

void writer_remark(struct writer *writer, const char *format, ...)
{
    SCOPED(buffer) message = {0};
    va_list values;
    va_start(values, format);
    buffer_vformat(&message, format, values);
    va_end(values);
    RECORD_WRITE(writer, RECORD_REMARK,
                 (struct record_remark){writer_text(writer, buffer_text(&message))});
}

void writer_loss(struct writer *writer, const char *message, int64_t count)
{
    if (count > 0)
        RECORD_WRITE(writer, RECORD_LOSS,
                     (struct record_loss){writer_text(writer, message), count});
}

void writer_flush(struct writer *writer)
{
    if (!writer->pending_bytes)
        return;
    writer->plain.size = 0;
    if (writer->new_strings.size)
        batch_encode_strings(&writer->plain, (uint64_t)writer->flushed_strings + 1,
                             &writer->new_strings);
    writer->flushed_strings = count_strings(writer);
    writer->new_strings.size = 0;
    for (unsigned type = 0; type < RECORD_TYPE_LIMIT; type++) {
        pending_fields *pending = &writer->pending[type];
        size_t width = record_schema_of(type)->width;
        if (pending->count)
            batch_encode(&writer->plain, type, pending->items, pending->count / width, width);
        pending->count = 0;
    }
    writer->pending_bytes = 0;
    chunk_pack(&writer->packer, &writer->plain, &writer->packed);
    write_packed(writer);
}

struct error *writer_failure(const struct writer *writer)
{
    errno = writer->failure_code;
    return writer->failure_code ? error_system("cannot write %s", writer->path) : NULL;
}

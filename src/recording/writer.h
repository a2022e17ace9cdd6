// writer.h: gathers records, and appends them to a recording as chunks. For one thread's use.
//
// Writing never fails at the call: after a failed write the writer drops everything, and
// `writer_failure` says why. What reached the file before stays readable.
#pragma once
#include "base/error.h"
#include "base/string_pool.h"
#include "recording/chunk.h"
#include "recording/loss_tally.h"
#include "recording/record_schema.h"

#include <assert.h>

// Longer strings are cut, and end in "...".
enum { RECORDING_MAX_STRING_BYTES = 64 << 10 };

typedef VECTOR(int64_t) pending_fields;

struct writer {
    int descriptor;
    char *path;
    int failure_code; // The errno of the first failed write.
    int64_t written_bytes;
    struct loss_tally losses;
    pending_fields pending[RECORD_TYPE_LIMIT]; // The fields of each type's records.
    size_t pending_bytes, remembered_bytes;
    struct string_pool strings; // Forgotten when large, so that memory stays flat.
    int64_t forgotten_strings, flushed_strings;
    struct buffer new_strings, plain, packed;
    struct chunk_packer packer;
};

// Creates the file for its owner alone, replacing any other.
MUST_CHECK struct error *writer_init(struct writer *writer, const char *path);

// Closes the file without flushing.
void writer_deinit(struct writer *writer);

//     RECORD_WRITE(writer, RECORD_STACK, (struct record_stack){stack, parent, location});
#define RECORD_WRITE(writer, type, ...) \
    (assert(sizeof(__VA_ARGS__) == record_size(type)), writer_append(writer, type, &(__VA_ARGS__)))
void writer_append(struct writer *writer, unsigned type, const void *record);

// Each returns the string's number in the file, which stays valid for ever. NULL is empty, and 0.
int64_t writer_string(struct writer *writer, const char *text, size_t length);
int64_t writer_text(struct writer *writer, const char *text);

void writer_text_fact(struct writer *writer, const char *name, const char *text);
void writer_count_fact(struct writer *writer, const char *name, int64_t more);
__attribute__((format(printf, 2, 3))) void writer_remark(struct writer *writer, const char *format,
                                                         ...);

// `message` says what was lost and why, with no figure: "samples were lost: the buffer was full".
void writer_loss(struct writer *writer, const char *message, int64_t count);

// Writes a chunk of all that is pending. Happens by itself when much is.
void writer_flush(struct writer *writer);

// NULL unless a write has failed.
MUST_CHECK struct error *writer_failure(const struct writer *writer);

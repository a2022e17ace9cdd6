// Packs the input as one intact chunk, so that the checksum does not keep it from the readers.
#include "import/import.h"
#include "recording/chunk.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(buffer) plain = {0};
    SCOPED(buffer) file = {0};
    SCOPED(chunk_packer) packer = {0};
    SCOPED(trace) trace = {0};
    buffer_append(&plain, bytes, size);
    chunk_append_file_header(&file);
    chunk_pack(&packer, &plain, &file);
    struct input *input = NULL;
    struct error *error = input_open_memory(file.bytes, file.size, &input);
    if (!error) {
        error = import_input(input, &(struct import_options){.keep_details = true}, &trace);
        input_close(input);
    }
    error_free(error);
    return 0;
}

// Any bytes as an ELF file whose probes are listed.
#include "base/file.h"
#include "binary/probe_notes.h"

#include <assert.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(binary) binary = {0};
    AUTO_VECTOR probe_note_list notes = {0};
    int file = memfd_create("fuzz", MFD_CLOEXEC);
    file_write_all(file, bytes, size);
    struct error *error = binary_init(&binary, file);
    if (!error)
        probe_notes_read(&binary, &notes);
    VECTOR_EACH (note, &notes)
        assert(strlen(note->provider) + strlen(note->name) + strlen(note->forms) < size);
    error_free(error);
    return 0;
}

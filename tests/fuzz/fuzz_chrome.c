// The Chrome importer in tiny pieces, so that small inputs are cut, guessed at and joined again.
#include "import/chrome/chrome.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct chrome_tuning tuning = {1, size % 3 ? 16 + size % 251 : 1100, json_best_searcher()};
    struct import_options options = {.keep_details = size % 2};
    SCOPED(trace) trace = {0};
    struct input *input = NULL;
    trace_init(&trace);
    struct error *error = input_open_memory(bytes, size, &input);
    error_free(error ? error : chrome_read(input, &options, &tuning, &trace));
    input_close(input);
    return 0;
}

// Any bytes through whichever importer claims them.
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_file(bytes, size, size);
    return 0;
}

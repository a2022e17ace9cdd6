#include "library/options.h"

#include <string.h>

struct error *options_read(const struct lanewise_options *given, void *out, size_t size)
{
    memset(out, 0, size);
    if (!given)
        return NULL;
    if (given->size < FIRST_OPTIONS_BYTES)
        return error_usage("set the options' size to sizeof(struct lanewise_options)");
    for (size_t i = size; i < given->size; i++)
        if (((const uint8_t *)given)[i])
            return error_usage(
                "an option is set that needs a later lanewise than " LANEWISE_VERSION);
    memcpy(out, given, given->size < size ? given->size : size);
    return NULL;
}

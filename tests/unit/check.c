#include "check.h"

#include <string.h>

void assert_succeeds(struct error *error)
{
    if (error)
        fail_msg("unexpected error: %s", error->message);
}

void assert_fails_with(struct error *error, const char *part_of_message)
{
    if (!error || !strstr(error->message, part_of_message))
        fail_msg("wanted an error with '%s', got '%s'", part_of_message,
                 error ? error->message : "success");
    error_free(error);
}

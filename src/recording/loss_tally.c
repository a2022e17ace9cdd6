#include "recording/loss_tally.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

// NULL if there is no room for another.
static struct loss_reason *ensure_reason(struct loss_tally *tally, const char *message)
{
    for (size_t i = 0; i < tally->reason_count; i++)
        if (!strncmp(tally->reasons[i].message, message, LOSS_TALLY_MESSAGE_BYTES - 1))
            return &tally->reasons[i];
    if (tally->reason_count == LOSS_TALLY_MAX_REASONS)
        return NULL;
    struct loss_reason *reason = &tally->reasons[tally->reason_count++];
    snprintf(reason->message, sizeof reason->message, "%s", message);
    return reason;
}

void loss_tally_add(struct loss_tally *tally, const char *message, int64_t count)
{
    count = MIN(count, INT64_MAX - tally->count); // A program may claim any number.
    if (count <= 0)
        return;
    tally->count += count;
    struct loss_reason *reason = *message ? ensure_reason(tally, message) : NULL;
    if (reason)
        reason->count += count;
}

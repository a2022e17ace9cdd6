#include "recording/loss_tally.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

// Returns `reason_count` for a new one.
static size_t find_reason(const struct loss_tally *tally, const char *message)
{
    size_t i = 0;
    while (i < tally->reason_count &&
           strncmp(tally->reasons[i].message, message, LOSS_TALLY_MESSAGE_BYTES - 1) != 0)
        i++;
    return i;
}

bool loss_tally_has(const struct loss_tally *tally, const char *message)
{
    return find_reason(tally, message) < tally->reason_count;
}

// NULL if there is no room for another.
static struct loss_reason *ensure_reason(struct loss_tally *tally, const char *message)
{
    size_t index = find_reason(tally, message);
    if (index < tally->reason_count)
        return &tally->reasons[index];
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

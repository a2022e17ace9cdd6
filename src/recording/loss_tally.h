// loss_tally.h: what a recording has lost so far, so that it can be told without reading the file.
// A plain value, which owns no memory. Zeroed is empty.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LOSS_TALLY_MAX_REASONS = 8, LOSS_TALLY_MESSAGE_BYTES = 256 };

struct loss_tally {
    int64_t count; // Includes losses whose reason is unknown, or found no room.
    size_t reason_count;
    struct loss_reason {
        char message[LOSS_TALLY_MESSAGE_BYTES];
        int64_t count;
    } reasons[LOSS_TALLY_MAX_REASONS];
};

// `message` is as for `writer_loss`, or empty if it is unknown. A long one is cut.
void loss_tally_add(struct loss_tally *tally, const char *message, int64_t count);

bool loss_tally_has(const struct loss_tally *tally, const char *message);

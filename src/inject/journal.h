// journal.h: writes a campaign's trials into its recording, and reads them back to resume it.
#pragma once
#include "inject/trial.h"

// Zeroed is that of no campaign.
struct journal {
    bool has_campaign;
    struct record_campaign campaign;
    VECTOR(struct trial_report) trials;
};

// A missing file, and one that holds no campaign, are no error. Damaged parts are passed over.
MUST_CHECK struct error *journal_read(struct journal *journal, const char *path);
void journal_parse(struct journal *journal, const uint8_t *file, size_t size);
void journal_deinit(struct journal *journal);

void journal_write_campaign(struct writer *writer, const struct record_campaign *campaign);
void journal_write_trial(struct writer *writer, const struct trial_report *report);

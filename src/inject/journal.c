#include "inject/journal.h"

#include "base/file.h"
#include "recording/batch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

void journal_deinit(struct journal *journal)
{
    VECTOR_FREE(&journal->trials);
}

static void read_strings(struct batch *batch, struct map *strings, struct arena *arena)
{
    uint64_t id;
    for (struct cursor text; batch_next_string(batch, &id, &text);)
        *(const char **)map_ensure(strings, &id) =
            arena_copy_text(arena, (const char *)text.at, text.left);
}

// Returns false if a damaged chunk took the string with it.
static bool copy_string(const struct map *strings, int64_t id, char *text, size_t size)
{
    const char *const *found = map_find(strings, &id);
    snprintf(text, size, "%s", found ? *found : "");
    return found || !id;
}

static void read_trial(struct journal *journal, const struct map *strings,
                       const struct record_trial *record)
{
    struct trial_report report = {record->number, record->sequence, record->bit, record->distance,
                                  (enum recorded_outcome)record->outcome};
    if ((uint64_t)record->outcome < RECORDED_OUTCOME_COUNT && record->number >= 0 &&
        copy_string(strings, record->register_name, report.register_name,
                    sizeof report.register_name) &&
        copy_string(strings, record->fate, report.fate, sizeof report.fate) &&
        copy_string(strings, record->cause, report.cause, sizeof report.cause) &&
        copy_string(strings, record->before, report.before, sizeof report.before) &&
        copy_string(strings, record->after, report.after, sizeof report.after))
        VECTOR_PUSH(&journal->trials, report);
}

static bool is_sound(const struct record_campaign *campaign)
{
    return campaign->seed >= 0 && (uint64_t)campaign->model <= MODEL_ZERO &&
           campaign->trial_count > 0 && campaign->trial_count <= INT32_MAX &&
           campaign->shard >= 0 && campaign->shard < campaign->shard_count &&
           campaign->shard_count <= INT32_MAX;
}

static void read_campaign(struct journal *journal, struct batch *batch)
{
    RECORD_EACH (struct record_campaign, campaign, batch) {
        journal->campaign = campaign;
        journal->has_campaign = is_sound(&campaign);
    }
}

void journal_parse(struct journal *journal, const uint8_t *file, size_t size)
{
    SCOPED(chunk_scan) scan = {0};
    SCOPED(map) strings = MAP_OF(uint64_t, const char *);
    SCOPED(arena) arena = {0};
    struct error *error = chunk_scan_init(&scan, file, size);
    struct batch batch;
    for (struct cursor contents; !error && chunk_scan_next(&scan, &contents);) {
        while (batch_open(&contents, &batch)) {
            if (batch.type == RECORD_STRINGS)
                read_strings(&batch, &strings, &arena);
            if (batch.type == RECORD_CAMPAIGN)
                read_campaign(journal, &batch);
            if (batch.type == RECORD_TRIAL)
                RECORD_EACH (struct record_trial, record, &batch)
                    read_trial(journal, &strings, &record);
        }
    }
    error_free(error);
}

struct error *journal_read(struct journal *journal, const char *path)
{
    SCOPED(buffer) file = {0};
    struct error *error = file_read(path, &file);
    if (error && error->system_code != ENOENT)
        return error;
    error_free(error);
    if (file.size && chunk_is_recording(file.bytes, file.size))
        journal_parse(journal, file.bytes, file.size);
    return NULL;
}

// As text, since joining shards would add up numbers.
static void write_number_fact(struct writer *writer, const char *name, int64_t number)
{
    AUTO_FREE char *text = memory_format("%" PRId64, number);
    writer_text_fact(writer, name, text);
}

void journal_write_campaign(struct writer *writer, const struct record_campaign *campaign)
{
    RECORD_WRITE(writer, RECORD_CAMPAIGN, *campaign);
    writer_text_fact(writer, "model", fault_model_names[campaign->model]);
    write_number_fact(writer, "seed", campaign->seed);
    write_number_fact(writer, "campaign_trials", campaign->trial_count);
}

void journal_write_trial(struct writer *writer, const struct trial_report *report)
{
    RECORD_WRITE(writer, RECORD_TRIAL,
                 (struct record_trial){
                     report->number, report->sequence, writer_text(writer, report->register_name),
                     report->bit, report->outcome, writer_text(writer, report->fate),
                     report->distance, writer_text(writer, report->before),
                     writer_text(writer, report->after), writer_text(writer, report->cause)});
}

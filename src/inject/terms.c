#include "inject/terms.h"

#include <inttypes.h>

static const struct record_campaign defaults = {.seed = 1, .trial_count = 1000, .shard_count = 1};

static int64_t hash_judgement(const struct inject_request *request)
{
    SCOPED(buffer) text = {0};
    buffer_format(&text, "%d\n%s\n", request->ignores_stdout, request->check ? request->check : "");
    for (size_t i = 0; i < request->compared_count; i++)
        buffer_format(&text, "%s\n", request->compared[i]);
    return hash_bytes(text.bytes, text.size);
}

static struct error *check_agreement(const struct record_campaign *terms,
                                     const struct record_campaign *earlier, bool is_replay)
{
    if (terms->seed != earlier->seed || terms->model != earlier->model)
        return error_new("it has --seed %" PRId64 " --model %s; give those, or leave them out",
                         earlier->seed, fault_model_names[earlier->model]);
    if (is_replay)
        return NULL;
    if (terms->shard != earlier->shard || terms->shard_count != earlier->shard_count)
        return error_new("it has --shard %" PRId64 "/%" PRId64 "; give that, or leave it out",
                         earlier->shard, earlier->shard_count);
    if (terms->judgement_hash != earlier->judgement_hash)
        return error_new("it was judged with other --compare, --check or --ignore-stdout options");
    return NULL;
}

struct error *terms_settle(const struct inject_request *request, const struct journal *earlier,
                           struct record_campaign *terms)
{
    *terms = earlier->has_campaign ? earlier->campaign : defaults;
    terms->seed = request->seed < 0 ? terms->seed : request->seed;
    terms->model = request->model < 0 ? terms->model : request->model;
    terms->trial_count = request->trial_count < 0 ? terms->trial_count : request->trial_count;
    terms->shard = request->shard_count < 0 ? terms->shard : request->shard;
    terms->shard_count = request->shard_count < 0 ? terms->shard_count : request->shard_count;
    terms->judgement_hash = hash_judgement(request);
    return earlier->has_campaign
               ? check_agreement(terms, &earlier->campaign, request->replayed >= 0)
               : NULL;
}

struct error *terms_complete(const struct reference *reference, const struct journal *earlier,
                             struct record_campaign *terms)
{
    terms->reference_hash = plan_hash_path(&reference->plan);
    size_t skipped = !reference->compares_stdout;
    terms->reference_hash ^= hash_bytes(reference->digests.items + skipped,
                                        (reference->digests.count - skipped) * sizeof(uint64_t));
    if (earlier->has_campaign && earlier->campaign.reference_hash != terms->reference_hash)
        return error_new("it had other instructions or results: the program, its input or the "
                         "place to start has changed");
    return NULL;
}

bool terms_include(const struct record_campaign *terms, int64_t trial)
{
    return trial < terms->trial_count && trial % terms->shard_count == terms->shard;
}

int64_t terms_count_trials(const struct record_campaign *terms)
{
    return (terms->trial_count - terms->shard + terms->shard_count - 1) / terms->shard_count;
}

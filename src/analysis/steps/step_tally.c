#include "analysis/steps/step_tally.h"

#include "analysis/durations.h"
#include "analysis/names/user_code.h"

#include <math.h>
#include <stdio.h>

struct group_key {
    string_id name;
    uint32_t line;
};

// The first word that is no prefix or guard, without a device's modifiers.
static string_id find_mnemonic(const struct trace *trace, string_id instruction)
{
    static const char prefixes[] = " rep repe repne lock notrack bnd xacquire xrelease ";
    const char *at = trace_text(trace, instruction);
    for (size_t length; at[length = strcspn(at, " ")]; at += length + 1) {
        char word[16];
        snprintf(word, sizeof word, " %.*s ", (int)length, at);
        if (*at != '@' && !strstr(prefixes, word))
            break;
    }
    return string_pool_intern(trace->strings, at, strcspn(at, " ."));
}

static struct group_key find_key(const struct trace *trace, const struct step *step,
                                 enum step_grouping grouping, struct map *mnemonics)
{
    struct frame frame = stacks_frame(trace->stacks, step->frame);
    if (grouping == STEPS_AS_ONE)
        return (struct group_key){0};
    if (grouping == STEPS_BY_LINE && frame.file && frame.line)
        return (struct group_key){frame.file, frame.line};
    if (grouping != STEPS_BY_MNEMONIC)
        return (struct group_key){frame.function};
    string_id *mnemonic = map_ensure(mnemonics, &step->instruction);
    if (!*mnemonic)
        *mnemonic = find_mnemonic(trace, step->instruction);
    return (struct group_key){*mnemonic};
}

static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct step_group *left = left_pointer, *right = right_pointer;
    int order = COMPARE(right->outcomes[OUTCOME_SDC], left->outcomes[OUTCOME_SDC]);
    if (!order)
        order = COMPARE(right->count, left->count);
    return order ? order : COMPARE(left->first_sequence, right->first_sequence);
}

void step_tally(const struct trace *trace, enum step_grouping grouping, step_group_list *groups)
{
    SCOPED(map) mnemonics = MAP_OF(string_id, string_id);
    SCOPED(map) found = MAP_OF(struct group_key, struct step_group);
    VECTOR_EACH (step, &trace->steps) {
        struct group_key key = find_key(trace, step, grouping, &mnemonics);
        struct step_group *group = map_ensure(&found, &key);
        if (!group->count++)
            *group = (struct step_group){key.name, stacks_frame(trace->stacks, step->frame),
                                         step - trace->steps.items, 1};
    }
    VECTOR_EACH (trial, &trace->trials) {
        struct group_key key =
            find_key(trace, &trace->steps.items[trial->sequence], grouping, &mnemonics);
        struct step_group *group = map_ensure(&found, &key);
        group->trials++;
        group->outcomes[trial->outcome]++;
    }
    for (size_t i = 0; i < found.count; i++)
        VECTOR_PUSH(groups, *(const struct step_group *)map_value(&found, i));
    VECTOR_SORT(groups, compare_groups);
}

struct estimate estimate_share(int64_t count, int64_t trials)
{
    static const double Z = 1.959963984540054; // Leaves 2.5% of a normal distribution above it.
    if (!trials)
        return (struct estimate){NAN, NAN, NAN};
    double share = share_of(count, trials), weight = Z * Z / (double)trials;
    double middle = (share + weight / 2) / (1 + weight);
    double margin = sqrt(share * (1 - share) * weight + weight * weight / 4) / (1 + weight);
    return (struct estimate){share, count ? middle - margin : 0,
                             count < trials ? middle + margin : 1};
}

const struct argument *trial_detail(const struct trace *trace, const struct trial *trial,
                                    const char *name)
{
    struct argument_list details = trace_arguments(trace, trial->details);
    for (const struct argument *detail = details.items; details.count--; detail++)
        if (detail->type != VALUE_NULL && !strcmp(trace_text(trace, detail->name), name))
            return detail;
    return NULL;
}

int64_t trials_count_fate(const struct trace *trace, enum trial_outcome outcome, const char *fate)
{
    int64_t count = 0;
    VECTOR_EACH (trial, &trace->trials) {
        const struct argument *found = trial_detail(trace, trial, "fate");
        count +=
            trial->outcome == outcome && found && !strcmp(trace_text(trace, found->text), fate);
    }
    return count;
}

struct cell cell_place(const struct table *table, struct frame frame)
{
    SCOPED(buffer) place = {0};
    frame_append_place(&place, table->trace, frame);
    return cell_word(table, buffer_text(&place));
}

void step_group_add_row(struct table *table, const struct step_group *group,
                        const struct cell *names, size_t name_count)
{
    bool has_trials = table->trace->trials.count;
    struct estimate corruption = estimate_share(group->outcomes[OUTCOME_SDC], group->trials);
    AUTO_VECTOR VECTOR(struct cell) cells = {0};
    VECTOR_PUSH(&cells, cell_share(share_of(group->count, (int64_t)table->trace->steps.count)));
    VECTOR_PUSH(&cells, cell_count(group->count));
    VECTOR_PUSH(&cells, cell_count(has_trials ? group->trials : NO_NUMBER));
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        VECTOR_PUSH(&cells, cell_count(has_trials ? group->outcomes[i] : NO_NUMBER));
    VECTOR_PUSH(&cells, cell_share(corruption.share));
    VECTOR_PUSH(&cells, cell_share(corruption.low));
    VECTOR_PUSH(&cells, cell_share(corruption.high));
    for (size_t i = 0; i < name_count; i++)
        VECTOR_PUSH(&cells, names[i]);
    table_add(table, cells.items, cells.count);
}

// step_tally.h: executed instructions, and the trials at them, added up by line, function or kind.
#pragma once
#include "analysis/table.h"

enum { OUTCOME_COUNT = OUTCOME_NOT_REACHED + 1 };

enum step_grouping { STEPS_BY_LINE, STEPS_BY_FUNCTION, STEPS_BY_MNEMONIC, STEPS_AS_ONE };

struct step_group {
    string_id mnemonic;
    struct frame frame; // Of its first step. Code with no known line is grouped by function.
    int64_t first_sequence, count;
    int64_t trials, outcomes[OUTCOME_COUNT];
};

typedef VECTOR(struct step_group) step_group_list;

// Fills an empty list: the most silent corruptions first, then the most executed.
void step_tally(const struct trace *trace, enum step_grouping grouping, step_group_list *groups);

// A share of the trials, with its 95% Wilson interval. All are NaN if there were none.
struct estimate {
    double share, low, high;
};

struct estimate estimate_share(int64_t count, int64_t trials);

// A detail of a trial, such as "fate"; NULL if it lacks it.
const struct argument *trial_detail(const struct trace *trace, const struct trial *trial,
                                    const char *name);

// Of the trials with that outcome, those whose corrupt value was first "read", or "overwritten".
int64_t trials_count_fate(const struct trace *trace, enum trial_outcome outcome, const char *fate);

// "solve.c:41", for text, which has no room for a path; null if unknown.
struct cell cell_place(const struct table *table, struct frame frame);

// The columns that the `instructions` and `lines` views share, and their cells.
#define STEP_GROUP_COLUMNS                                                                       \
    {"share"}, {"count", COLUMN_IS_TIME}, {"trials"}, {"masked"}, {"sdc"},                       \
        {"detected", COLUMN_HIDES_ZERO}, {"crash", COLUMN_HIDES_ZERO},                           \
        {"hang", COLUMN_HIDES_ZERO}, {"not_reached", COLUMN_HIDES_ZERO}, {"sdc_share"}, {"low"}, \
    {                                                                                            \
        "high"                                                                                   \
    }

// Adds a row: those cells, and then `names`.
void step_group_add_row(struct table *table, const struct step_group *group,
                        const struct cell *names, size_t name_count);

// merge.h: joins finished traces into one: the ranks of a job, or the shards of a campaign.
#pragma once
#include "base/error.h"
#include "model/translation.h"

// Where one of the traces lies in the whole.
struct merged_part {
    int32_t rank;
    struct row_range processes, devices;
};

// Start as `SCOPED(merger) merger = {into};`, with an initialised and empty trace.
struct merger {
    struct trace *into;
    VECTOR(struct merged_part) parts;
    uint64_t last_correlation;
    struct map trial_rows;             // By a trial's number.
    VECTOR(uint32_t) files_by_warning; // How many more files had each.
    VECTOR(uint32_t) files_by_fact;    // How many files stated each.
};

void merger_deinit(struct merger *merger);

// Copies a trace in, on the first one's clock. Threads and devices stay apart even where their ids
// are equal. It fails, having copied nothing, for traces that measure different things.
MUST_CHECK struct error *trace_merge(struct merger *merger, const struct trace *from);

// Leaves a finished trace. Timelines with no rank are given the lowest free ones, with a remark.
void merger_finish(struct merger *merger);

// Copies the processes and the digest of every rank but `trace`'s own, and replaces its facts and
// warnings with the job's.
void trace_adopt_job(struct trace *trace, const struct trace *job);

// The rank of its first process or device that has one, or NO_RANK.
int32_t trace_first_rank(const struct trace *trace);

// The same, but NO_RANK unless every process has it.
int32_t trace_only_rank(const struct trace *trace);

// merge_passes.h: the steps of `trace_merge`. Private to the model.
#pragma once
#include "model/merge.h"

// merge_rows.c
void merge_rows(struct merger *merger, struct translation *ids, int64_t shift_ns);
void merge_ranks(struct translation *ids, int64_t shift_ns, int32_t skipped_rank);

// merge_ranks.c
void merge_settle_ranks(struct merger *merger);

// merge_windows.c
void merge_find_windows(struct merger *merger); // Sets each part's `first_window`.
void merge_join_windows(struct merger *merger); // The parts' rows are not valid afterwards.

// merge_notes.c
void merge_notes(struct merger *merger, struct translation *ids);
void merge_notes_finish(struct merger *merger);

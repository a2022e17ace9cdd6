// merge_passes.h: the steps of `trace_merge`. Private to the model.
#pragma once
#include "model/merge.h"

// merge_rows.c
void merge_rows(struct merger *merger, struct translation *ids, int64_t shift_ns);
void merge_ranks(struct translation *ids, int64_t shift_ns, int32_t skipped_rank);

// merge_notes.c
void merge_notes(struct merger *merger, struct translation *ids);
void merge_notes_finish(struct merger *merger);

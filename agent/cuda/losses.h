// losses.h: notices the records that CUPTI did not deliver, and tells the user.
#pragma once
#include <stddef.h>
#include <stdint.h>

void losses_note_launch(int64_t correlation);
void losses_note_record(int64_t correlation);

// No more records will come for the launches so far, and that is accounted for.
void losses_forget_launches(void);

// Asks CUPTI, which forgets them as it answers.
void losses_count_dropped(void);
void losses_count_damaged_buffer(void);

// For when no more records will come: counts the calls, up to the last launch, that came after the
// last record. `message` says why.
void losses_count_outstanding(const char *message);

// Calls `flush`, which fetches all that CUPTI holds, and says so if launches before it have left no
// trace there: a profiler that guest.h did not notice has then taken CUPTI from us.
void losses_check_after(void (*flush)(void));

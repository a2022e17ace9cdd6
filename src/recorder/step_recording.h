// step_recording.h: a recording of the instructions that one thread executes.
#pragma once
#include "recorder/output.h"
#include "source/step/stepper.h"

struct step_recording {
    struct output output;
    struct capture capture;
    int64_t step_count;
    int64_t flushed_ns;
};

// `pattern` is as for `output_init`. Publishing the file is the caller's choice.
MUST_CHECK struct error *step_recording_init(struct step_recording *recording, const char *pattern);
void step_recording_deinit(struct step_recording *recording);

// Steps from the start that was reached until the thread's work or `max_steps` ends, and records
// why. `visit` may be NULL. After an error the steps so far are kept.
MUST_CHECK struct error *
step_recording_follow(struct step_recording *recording, struct stepper *stepper,
                      void (*visit)(void *context, const struct executed *executed), void *context);

// Call it often: it flushes a few times a second.
void step_recording_maintain(struct step_recording *recording);

// Writes the last records.
MUST_CHECK struct error *step_recording_finish(struct step_recording *recording);

// The bytes, as "0x…" with the most significant first.
void register_value_format(struct buffer *out, const struct register_value *value, size_t size);

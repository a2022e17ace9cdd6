// describe.h: the name, category and arguments of each slice and mark, in Kineto's present words.
#pragma once
#include "base/buffer.h"
#include "export/timeline/timeline.h"

// Valid until the describer is next used.
struct description {
    string_id name;
    const char *category;
    struct argument_list arguments;
};

struct describer {
    const struct timeline *timeline;
    const struct trace *trace;
    VECTOR(struct argument) arguments;
    VECTOR(uint64_t) last_use_of_name; // By string: the last description with such an argument.
    uint64_t count;                    // Of descriptions.
    VECTOR(uint32_t) first_operations; // By span: the first that it launched, or NO_ROW.
    struct map awaited_events;         // A correlation to its struct wait, if that is for an event.
    struct map context_texts;          // A stack to its text.
    bool omits_waits; // A reader finds them as we did, from the trace's own records.
    struct buffer scratch;
};

void describer_init(struct describer *describer, const struct timeline *timeline);
void describer_deinit(struct describer *describer);
struct description describe_slice(struct describer *describer, const struct slice *slice);
struct description describe_mark(struct describer *describer, const struct mark *mark);

// The rest is shared by the files that describe each kind. Of arguments with one name, the first
// that is added stands. NO_NUMBER and the empty string add nothing.
void describer_add(struct describer *describer, struct argument argument);
void describer_add_all(struct describer *describer, arguments_id arguments);
void describer_add_integer(struct describer *describer, const char *name, int64_t value);
void describer_add_flag(struct describer *describer, const char *name);
void describer_add_real(struct describer *describer, const char *name, double value);
void describer_add_text(struct describer *describer, const char *name, string_id text);
void describer_add_correlation(struct describer *describer, const char *name, uint64_t correlation);

// Adds the text in `scratch` as a value of the given type, and empties it.
void describer_add_scratch(struct describer *describer, const char *name, enum value_type type);

// Add the operations that a row waited for, unless synchronisation records will tell the same.
void describer_add_host_wait(struct describer *describer, uint32_t span);
void describer_add_dependencies(struct describer *describer, uint32_t operation);

struct description describe_span(struct describer *describer, uint32_t row);
struct description describe_operation(struct describer *describer, uint32_t row);
struct description describe_device_span(struct describer *describer, uint32_t row);

// Adds a stack as text: a frame on each line, innermost first.
void describer_add_context(struct describer *describer, const char *name, stack_id stack);

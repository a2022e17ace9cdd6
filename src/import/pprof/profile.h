// profile.h: a pprof profile's tables, which may come in any order and refer to each other.
#pragma once
#include "codec/protobuf.h"
#include "model/builder.h"

#include <pprof.pb-c.h>

struct pprof_profile {
    struct trace *trace;
    VECTOR(string_id) strings;
    // By field number: the messages as they were packed, each after its length.
    struct buffer packed[PPROF__PROFILE_FIELD__PERIOD_TYPE + 1];
    int64_t period, default_sample_type;

    struct map locations; // An id to a range of `frames`, outermost first.
    frame_list frames;
};

void pprof_profile_deinit(struct pprof_profile *profile);

// Reads the whole input, and turns its locations into frames.
void pprof_profile_read(struct pprof_profile *profile, struct input *input, struct trace *trace);

// The empty string for an index that the table lacks.
string_id pprof_string(const struct pprof_profile *profile, int64_t index);

// A cursor over the messages of one field, for `pprof_next`.
struct cursor pprof_messages(const struct pprof_profile *profile, Pprof__ProfileField field);

// Unpacks the next message that is intact, counting those that are not. NULL after the last.
void *pprof_next(const struct pprof_profile *profile, struct cursor *messages,
                 const ProtobufCMessageDescriptor *descriptor);

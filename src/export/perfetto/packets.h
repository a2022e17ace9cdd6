// packets.h: writes a Perfetto trace one packet at a time, and interns what packets refer to.
//
// The first use of a string, frame or stack writes a packet that defines it, so interning must come
// before the packet that uses the id, and not in the middle of it.
#pragma once
#include "codec/protobuf.h"
#include "model/trace.h"

#include <perfetto.pb-c.h>

enum string_table {
    STRINGS_OF_CATEGORIES,
    STRINGS_OF_EVENTS,
    STRINGS_OF_ARGUMENT_NAMES,
    STRINGS_OF_ARGUMENT_VALUES,
    STRINGS_OF_FUNCTIONS,
    STRINGS_OF_PATHS,
};

struct packets {
    const struct trace *trace;
    struct protobuf_writer out;
    int64_t origin_ns;  // Perfetto has no negative times.
    struct map defined; // A set of (table, id in the trace).
    VECTOR(uint64_t) frame_ids;
};

void packets_init(struct packets *packets, const struct trace *trace, FILE *stream);
void packets_deinit(struct packets *packets);

void packets_write(struct packets *packets, Perfetto__TracePacket *packet);
void packets_write_at(struct packets *packets, Perfetto__TracePacket *packet, int64_t time_ns);

// The text as protobuf-c takes it. NULL for the empty string.
char *packets_text(const struct packets *packets, string_id text);

uint64_t packets_intern_string(struct packets *packets, enum string_table table, string_id text);
uint64_t packets_intern_stack(struct packets *packets, stack_id stack);

#include "export/perfetto/packets.h"

#include "export/frame_text.h"

enum { PACKET_FIELD = 1, SEQUENCE_ID = 1 };
enum { TABLE_OF_MAPPINGS = STRINGS_OF_PATHS + 1, TABLE_OF_FRAMES, TABLE_OF_STACKS };

static void write_flagged(struct packets *packets, Perfetto__TracePacket *packet,
                          Perfetto__TracePacket__SequenceFlags flags)
{
    packet->has_trusted_packet_sequence_id = packet->has_sequence_flags = true;
    packet->trusted_packet_sequence_id = SEQUENCE_ID;
    packet->sequence_flags = flags;
    protobuf_write_message(&packets->out, PACKET_FIELD, &packet->base);
}

void packets_init(struct packets *packets, const struct trace *trace, FILE *stream)
{
    *packets = (struct packets){
        trace, {stream}, trace->start_ns < 0 ? trace->start_ns : 0, SET_OF(uint32_t[2])};
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    write_flagged(packets, &packet, PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__STATE_CLEARED);
}

void packets_deinit(struct packets *packets)
{
    protobuf_writer_deinit(&packets->out);
    map_deinit(&packets->defined);
    VECTOR_FREE(&packets->frame_ids);
}

void packets_write(struct packets *packets, Perfetto__TracePacket *packet)
{
    write_flagged(packets, packet, PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__NEEDS_STATE);
}

void packets_write_at(struct packets *packets, Perfetto__TracePacket *packet, int64_t time_ns)
{
    packet->has_timestamp = true;
    packet->timestamp = time_ns > packets->origin_ns ? (uint64_t)(time_ns - packets->origin_ns) : 0;
    packets_write(packets, packet);
}

char *packets_text(const struct packets *packets, string_id text)
{
    return text ? (char *)trace_text(packets->trace, frame_text_valid(packets->trace, text)) : NULL;
}

// Perfetto's ids need only be unique in their table, and not be 0.
static bool needs_definition(struct packets *packets, unsigned table, uint32_t id, uint64_t *iid)
{
    size_t known = packets->defined.count;
    *iid = (uint64_t)map_intern(&packets->defined, (uint32_t[2]){table, id}) + 1;
    return *iid > known;
}

static void write_definition(struct packets *packets, Perfetto__InternedData *data)
{
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.interned_data = data;
    packets_write(packets, &packet);
}

uint64_t packets_intern_string(struct packets *packets, enum string_table table, string_id text)
{
    Perfetto__InternedString entry = PERFETTO__INTERNED_STRING__INIT;
    if (!needs_definition(packets, table, text, &entry.iid))
        return entry.iid;
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    const struct {
        size_t *count;
        Perfetto__InternedString ***entries;
    } lists[] = {
        {&data.n_event_categories, &data.event_categories},
        {&data.n_event_names, &data.event_names},
        {&data.n_debug_annotation_names, &data.debug_annotation_names},
        {&data.n_debug_annotation_string_values, &data.debug_annotation_string_values},
        {&data.n_function_names, &data.function_names},
        {&data.n_mapping_paths, &data.mapping_paths},
    };
    entry.text = text ? packets_text(packets, text) : "";
    *lists[table].count = 1;
    *lists[table].entries = (Perfetto__InternedString *[]){&entry};
    write_definition(packets, &data);
    return entry.iid;
}

static uint64_t intern_mapping(struct packets *packets, string_id module)
{
    Perfetto__Mapping mapping = PERFETTO__MAPPING__INIT;
    if (!needs_definition(packets, TABLE_OF_MAPPINGS, module, &mapping.iid))
        return mapping.iid;
    const char *path = trace_text(packets->trace, module);
    string_id relative = trace_intern(packets->trace, path + (*path == '/')); // Perfetto adds one.
    mapping.path_string_ids =
        (uint64_t[]){packets_intern_string(packets, STRINGS_OF_PATHS, relative)};
    mapping.n_path_string_ids = 1;
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    data.mappings = (Perfetto__Mapping *[]){&mapping};
    data.n_mappings = 1;
    write_definition(packets, &data);
    return mapping.iid;
}

static uint64_t intern_frame(struct packets *packets, frame_id id)
{
    Perfetto__Frame entry = PERFETTO__FRAME__INIT;
    if (!needs_definition(packets, TABLE_OF_FRAMES, id, &entry.iid))
        return entry.iid;
    struct frame frame = stacks_frame(packets->trace->stacks, id);
    entry.function_name_id = packets_intern_string(packets, STRINGS_OF_FUNCTIONS,
                                                   frame_text_name(packets->trace, frame));
    entry.mapping_id = intern_mapping(packets, frame.module);
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    data.frames = (Perfetto__Frame *[]){&entry};
    data.n_frames = 1;
    write_definition(packets, &data);
    return entry.iid;
}

uint64_t packets_intern_stack(struct packets *packets, stack_id stack)
{
    const struct stacks *stacks = packets->trace->stacks;
    Perfetto__Callstack entry = PERFETTO__CALLSTACK__INIT;
    if (!needs_definition(packets, TABLE_OF_STACKS, stack, &entry.iid))
        return entry.iid;
    size_t depth = stacks_depth(stacks, stack);
    entry.n_frame_ids = depth < FRAME_TEXT_DEPTH_LIMIT ? depth : FRAME_TEXT_DEPTH_LIMIT;
    VECTOR_EXTEND(&packets->frame_ids, entry.n_frame_ids);
    entry.frame_ids = packets->frame_ids.items;
    for (size_t i = entry.n_frame_ids; i--; stack = stacks_node(stacks, stack).parent)
        entry.frame_ids[i] = intern_frame(packets, stacks_node(stacks, stack).frame);
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    data.callstacks = (Perfetto__Callstack *[]){&entry};
    data.n_callstacks = 1;
    write_definition(packets, &data);
    return entry.iid;
}

#include "import/pprof/profile.h"

#include "base/text.h"
#include "codec/demangle.h"

#include <inttypes.h>

// No compiler inlines this deeply, and each sample that names a location pays for all its lines.
enum { INLINE_LIMIT = 256 };

struct mapping {
    uint64_t bias; // An address less this is an offset in the file.
    string_id path;
};

void pprof_profile_deinit(struct pprof_profile *profile)
{
    VECTOR_FREE(&profile->strings);
    for (size_t i = 0; i < COUNT_OF(profile->packed); i++)
        buffer_deinit(&profile->packed[i]);
    map_deinit(&profile->locations);
    VECTOR_FREE(&profile->frames);
}

string_id pprof_string(const struct pprof_profile *profile, int64_t index)
{
    return (uint64_t)index < profile->strings.count ? profile->strings.items[index] : 0;
}

struct cursor pprof_messages(const struct pprof_profile *profile, Pprof__ProfileField field)
{
    return cursor_over(profile->packed[field].bytes, profile->packed[field].size);
}

static void note_broken_record(struct trace *trace, int64_t offset)
{
    trace_note_damage(trace, "records that are broken, or over 8 MiB, were skipped", 1, offset);
    trace_count_fact(trace, "skipped_events", 1);
}

void *pprof_next(const struct pprof_profile *profile, struct cursor *messages,
                 const ProtobufCMessageDescriptor *descriptor)
{
    while (messages->left) {
        void *message =
            protobuf_unpack(descriptor, cursor_split(messages, cursor_varint(messages)));
        if (message)
            return message;
        note_broken_record(profile->trace, -1);
    }
    return NULL;
}

static void keep_bytes(struct pprof_profile *profile, uint32_t number, struct cursor bytes)
{
    if (number == PPROF__PROFILE_FIELD__STRING) {
        const char *text = bytes.left ? (const char *)bytes.at : "";
        VECTOR_PUSH(&profile->strings,
                    string_pool_intern(profile->trace->strings, text, strnlen(text, bytes.left)));
    } else if (!bytes.failed) {
        buffer_append_varint(&profile->packed[number], bytes.left);
        buffer_append(&profile->packed[number], bytes.at, bytes.left);
    }
}

static void read_fields(struct pprof_profile *profile, struct input *input)
{
    struct protobuf_reader reader = protobuf_reader_of_input(input);
    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.has_bytes && field.number < COUNT_OF(profile->packed)) {
            struct cursor bytes = protobuf_bytes(&reader, &field);
            if (bytes.failed)
                note_broken_record(profile->trace, (int64_t)input_offset(input));
            keep_bytes(profile, field.number, bytes);
        } else if (field.number == PPROF__PROFILE_FIELD__PERIOD) {
            profile->period = (int64_t)field.value;
        } else if (field.number == PPROF__PROFILE_FIELD__DEFAULT_SAMPLE_TYPE) {
            profile->default_sample_type = (int64_t)field.value;
        }
    }
    if (!reader.is_broken)
        return;
    trace_note_damage(profile->trace, "the profile is cut or broken; the rest was not read", 1,
                      (int64_t)reader.next_offset);
    trace_set_boolean_fact(profile->trace, "complete", false);
}

static void read_mappings(const struct pprof_profile *profile, struct map *mappings)
{
    struct cursor messages = pprof_messages(profile, PPROF__PROFILE_FIELD__MAPPING);
    for (Pprof__Mapping *next; (next = pprof_next(profile, &messages, &pprof__mapping__descriptor));
         protobuf_release(&next))
        *(struct mapping *)map_ensure(mappings, &next->id) = (struct mapping){
            next->memory_start - next->file_offset, pprof_string(profile, next->filename)};
}

static void read_functions(const struct pprof_profile *profile, struct map *functions)
{
    struct cursor messages = pprof_messages(profile, PPROF__PROFILE_FIELD__FUNCTION);
    SCOPED(buffer) readable = {0};
    for (Pprof__Function *next;
         (next = pprof_next(profile, &messages, &pprof__function__descriptor));
         protobuf_release(&next)) {
        string_id name = pprof_string(profile, next->name ? next->name : next->system_name);
        readable.size = 0;
        demangle(&readable, trace_text(profile->trace, name), DEMANGLE_NAME);
        *(struct frame *)map_ensure(functions, &next->id) =
            (struct frame){trace_intern(profile->trace, buffer_text(&readable)),
                           .file = pprof_string(profile, next->filename)};
    }
}

static string_id name_after_address(const struct trace *trace, struct mapping mapping,
                                    uint64_t address)
{
    if (!mapping.path)
        return trace_intern_format(trace, "0x%" PRIx64, address);
    return trace_intern_format(trace, "%s+0x%" PRIx64,
                               text_base_name(trace_text(trace, mapping.path)),
                               address - mapping.bias);
}

static void add_location(struct pprof_profile *profile, const Pprof__Location *location,
                         struct mapping mapping, const struct map *functions)
{
    size_t count = location->n_line < INLINE_LIMIT ? location->n_line : INLINE_LIMIT;
    struct row_range range = {(uint32_t)profile->frames.count, count ? (uint32_t)count : 1};
    for (size_t i = 0; i < range.count; i++) {
        const Pprof__Line *line = count ? location->line[location->n_line - 1 - i] : NULL;
        const struct frame *function = line ? map_find(functions, &line->function_id) : NULL;
        struct frame frame = function ? *function : (struct frame){0};
        if (!frame.function)
            frame.function = name_after_address(profile->trace, mapping, location->address);
        frame.module = mapping.path;
        frame.line = line && (uint64_t)line->line <= UINT32_MAX ? (uint32_t)line->line : 0;
        frame.is_inlined = i > 0;
        frame.kind = text_ends_with(trace_text(profile->trace, frame.file), ".py") ? FRAME_PYTHON
                                                                                   : FRAME_NATIVE;
        VECTOR_PUSH(&profile->frames, stacks_intern_frame(profile->trace->stacks, frame));
    }
    *(struct row_range *)map_ensure(&profile->locations, &location->id) = range;
}

void pprof_profile_read(struct pprof_profile *profile, struct input *input, struct trace *trace)
{
    *profile = (struct pprof_profile){trace, .locations = MAP_OF(uint64_t, struct row_range)};
    SCOPED(map) mappings = MAP_OF(uint64_t, struct mapping);
    SCOPED(map) functions = MAP_OF(uint64_t, struct frame);
    read_fields(profile, input);
    read_mappings(profile, &mappings);
    read_functions(profile, &functions);
    struct cursor messages = pprof_messages(profile, PPROF__PROFILE_FIELD__LOCATION);
    for (Pprof__Location *next;
         (next = pprof_next(profile, &messages, &pprof__location__descriptor));
         protobuf_release(&next)) {
        const struct mapping *mapping = map_find(&mappings, &next->mapping_id);
        add_location(profile, next, mapping ? *mapping : (struct mapping){0}, &functions);
    }
}

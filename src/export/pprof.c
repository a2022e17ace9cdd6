// A pprof profile, with a column each for samples, wall time and device time.
#include "codec/gzip_output.h"
#include "codec/protobuf.h"
#include "export/exporter.h"
#include "export/frame_text.h"
#include "export/profile.h"

#include <pprof.pb-c.h>

enum { LABEL_LIMIT = 8, COLUMN_LIMIT = 3 };

// Each of the sets numbers a table of the profile, whose entries are written when first used.
struct writer {
    const struct trace *trace;
    struct protobuf_writer out;
    struct map strings, modules, functions, frames;
    bool has_time, has_devices;
    VECTOR(uint64_t) locations; // Of the sample being written.
    Pprof__Label labels[LABEL_LIMIT], *label_pointers[LABEL_LIMIT];
    size_t label_count;
};

static void writer_deinit(struct writer *writer)
{
    protobuf_writer_deinit(&writer->out);
    map_deinit(&writer->strings);
    map_deinit(&writer->modules);
    map_deinit(&writer->functions);
    map_deinit(&writer->frames);
    VECTOR_FREE(&writer->locations);
}

// Sets `id` to one more than the key's number.
static bool is_first_use(struct map *set, const void *key, uint64_t *id)
{
    size_t known = set->count;
    *id = (uint64_t)map_intern(set, key) + 1;
    return *id > known;
}

static int64_t string_index(struct writer *writer, string_id text)
{
    uint64_t id;
    if (is_first_use(&writer->strings, &text, &id))
        protobuf_write_text(&writer->out, PPROF__PROFILE_FIELD__STRING,
                            trace_text(writer->trace, frame_text_valid(writer->trace, text)));
    return (int64_t)id - 1;
}

static int64_t word_index(struct writer *writer, const char *word)
{
    return string_index(writer, trace_intern(writer->trace, word));
}

// The flags keep pprof from looking for the binary to symbolise it again.
static uint64_t mapping_id(struct writer *writer, string_id module)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    if (is_first_use(&writer->modules, &module, &mapping.id)) {
        mapping.filename = string_index(writer, module);
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        protobuf_write_message(&writer->out, PPROF__PROFILE_FIELD__MAPPING, &mapping.base);
    }
    return mapping.id;
}

static uint64_t function_id(struct writer *writer, struct frame frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    if (is_first_use(&writer->functions, (string_id[2]){frame.function, frame.file},
                     &function.id)) {
        function.name = string_index(writer, frame_text_name(writer->trace, frame));
        function.filename = string_index(writer, frame.file);
        protobuf_write_message(&writer->out, PPROF__PROFILE_FIELD__FUNCTION, &function.base);
    }
    return function.id;
}

static uint64_t location_id(struct writer *writer, frame_id id)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (is_first_use(&writer->frames, &id, &location.id)) {
        struct frame frame = stacks_frame(writer->trace->stacks, id);
        Pprof__Line line = PPROF__LINE__INIT;
        line.function_id = function_id(writer, frame);
        line.line = frame.line;
        location.mapping_id = mapping_id(writer, frame.module);
        location.line = (Pprof__Line *[]){&line};
        location.n_line = 1;
        protobuf_write_message(&writer->out, PPROF__PROFILE_FIELD__LOCATION, &location.base);
    }
    return location.id;
}

static void add_label(struct writer *writer, const char *key, string_id text, int64_t number)
{
    if (!text && (number == NO_NUMBER || !number)) // The format cannot tell 0 from no value.
        return;
    Pprof__Label *label = &writer->labels[writer->label_count];
    pprof__label__init(label);
    label->key = word_index(writer, key);
    label->str = string_index(writer, text);
    label->num = text ? 0 : number;
    writer->label_pointers[writer->label_count++] = label;
}

static void write_sample(struct writer *writer, stack_id stack, struct weight host,
                         int64_t device_ns)
{
    const struct stacks *stacks = writer->trace->stacks;
    for (writer->locations.count = 0; stack; stack = stacks_node(stacks, stack).parent)
        VECTOR_PUSH(&writer->locations, location_id(writer, stacks_node(stacks, stack).frame));
    int64_t values[COLUMN_LIMIT] = {writer->has_time ? host.samples : host.time_ns, host.time_ns,
                                    device_ns};
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.location_id = writer->locations.items;
    sample.n_location_id = writer->locations.count;
    sample.value = values;
    sample.n_value = 1 + (size_t)writer->has_time + writer->has_devices;
    sample.label = writer->label_pointers;
    sample.n_label = writer->label_count;
    protobuf_write_message(&writer->out, PPROF__PROFILE_FIELD__SAMPLE, &sample.base);
    writer->label_count = 0;
}

static void write_host_row(struct writer *writer, const struct profile_row *row)
{
    const struct trace *trace = writer->trace;
    add_label(writer, "thread", profile_thread_name(trace, row->owner), 0);
    add_label(writer, "pid", 0, trace_thread_process(trace, row->owner)->pid);
    add_label(writer, "tid", 0, trace->threads.items[row->owner].tid);
    add_label(writer, "state", trace_intern(trace, thread_state_name(row->key.state)), 0);
    add_label(writer, "syscall", row->key.syscall, 0);
    write_sample(writer, row->key.stack, row->weight, 0);
}

static void write_type(struct writer *writer, Pprof__ProfileField field, const char *name,
                       const char *unit)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = word_index(writer, name);
    type.unit = word_index(writer, unit);
    protobuf_write_message(&writer->out, field, &type.base);
}

static void write_header(struct writer *writer, bool has_host)
{
    const struct trace *trace = writer->trace;
    string_index(writer, 0);
    write_type(writer, PPROF__PROFILE_FIELD__SAMPLE_TYPE,
               trace->abilities & TRACE_HAS_STEPS ? "instructions" : "samples", "count");
    if (!writer->has_time)
        return;
    write_type(writer, PPROF__PROFILE_FIELD__SAMPLE_TYPE, "wall", "nanoseconds");
    if (writer->has_devices)
        write_type(writer, PPROF__PROFILE_FIELD__SAMPLE_TYPE, "device", "nanoseconds");
    protobuf_write_number(&writer->out, PPROF__PROFILE_FIELD__DEFAULT_SAMPLE_TYPE,
                          (uint64_t)word_index(writer, has_host ? "wall" : "device"));
    write_type(writer, PPROF__PROFILE_FIELD__PERIOD_TYPE, "wall", "nanoseconds");
    protobuf_write_number(&writer->out, PPROF__PROFILE_FIELD__PERIOD,
                          (uint64_t)trace->sample_period_ns);
    if (trace->abilities & TRACE_HAS_TIMELINE)
        protobuf_write_number(&writer->out, PPROF__PROFILE_FIELD__DURATION_NANOS,
                              (uint64_t)(trace->end_ns - trace->start_ns));
    if (trace->epoch_offset_ns)
        protobuf_write_number(&writer->out, PPROF__PROFILE_FIELD__TIME_NANOS,
                              (uint64_t)trace->start_ns + (uint64_t)trace->epoch_offset_ns);
}

// pprof names a profile after its first mapping, which should be the program's.
static void write_main_mapping(struct writer *writer, const profile_rows *rows)
{
    const struct stacks *stacks = writer->trace->stacks;
    VECTOR_EACH (row, rows) {
        string_id outermost = 0;
        for (stack_id stack = row->key.stack; stack; stack = stacks_node(stacks, stack).parent) {
            string_id module = stacks_frame(stacks, stacks_node(stacks, stack).frame).module;
            outermost = module ? module : outermost;
        }
        if (outermost) {
            mapping_id(writer, outermost);
            return;
        }
    }
}

static struct error *write_pprof(const struct trace *trace, struct outfile *out)
{
    AUTO_VECTOR profile_rows host = {0};
    AUTO_VECTOR profile_rows devices = {0};
    profile_collect_host(trace, &host);
    if (profile_has_time(trace))
        profile_collect_devices(trace, &devices);
    if (!host.count && !devices.count)
        return error_new("the trace has no stacks, spans or device work");
    TRY(gzip_output_begin(out));
    SCOPED(writer) writer = {
        .trace = trace,
        .out = {out->stream},
        .strings = SET_OF(string_id),
        .modules = SET_OF(string_id),
        .functions = SET_OF(string_id[2]),
        .frames = SET_OF(frame_id),
        .has_time = profile_has_time(trace),
        .has_devices = devices.count > 0,
    };
    write_header(&writer, host.count > 0);
    write_main_mapping(&writer, &host);
    VECTOR_EACH (row, &host)
        write_host_row(&writer, row);
    VECTOR_EACH (row, &devices) {
        add_label(&writer, "device", profile_device_name(trace, row->owner), 0);
        write_sample(&writer, row->key.stack, (struct weight){0}, row->weight.time_ns);
    }
    return NULL;
}

const struct exporter pprof_exporter = {
    .name = "pprof",
    .description = "wall time and device time by stack, for 'go tool pprof'",
    .write = write_pprof,
};

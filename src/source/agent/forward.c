// forward.c: copies the records that agents may send, putting their fields in the recording's
// terms.
#include "source/agent/lane.h"

enum { MAX_FIELDS = 12 };

enum field_kind {
    PLAIN,
    SCOPE,
    THREAD,
    DEFINED, // A text, shape or stack.
    TIME,
    END, // Of the field before; it becomes a duration.
};

// During a delay, descriptions are kept and events are not.
enum purpose { DESCRIPTION, EVENT };

#define LAYOUT(record, purpose, ...)    \
    {                                   \
        sizeof(struct record), purpose, \
        {                               \
            __VA_ARGS__                 \
        }                               \
    }

static const struct layout {
    size_t size;
    enum purpose purpose;
    uint8_t fields[MAX_FIELDS]; // Those left out are PLAIN.
} layouts[RECORD_DEVICE_LAST + 1] = {
    [RECORD_REMARK] = LAYOUT(record_remark, DESCRIPTION, DEFINED),
    [RECORD_LOSS] = LAYOUT(record_loss, EVENT, DEFINED),
    [RECORD_DEVICE] = LAYOUT(record_device, DESCRIPTION, SCOPE, PLAIN, DEFINED, DEFINED),
    [RECORD_DEVICE_PROPERTY] =
        LAYOUT(record_device_property, DESCRIPTION, SCOPE, PLAIN, DEFINED, DEFINED),
    [RECORD_STREAM] = LAYOUT(record_stream, DESCRIPTION, SCOPE),
    [RECORD_CLOCK] = LAYOUT(record_clock, DESCRIPTION, SCOPE, PLAIN, PLAIN, TIME, END),
    [RECORD_LABEL] = LAYOUT(record_label, DESCRIPTION, SCOPE, PLAIN, THREAD, PLAIN, DEFINED),
    [RECORD_CALL] = LAYOUT(record_call, EVENT, TIME, END, THREAD, SCOPE, PLAIN, DEFINED, DEFINED),
    [RECORD_LATE_CALL] =
        LAYOUT(record_call, EVENT, PLAIN, PLAIN, THREAD, SCOPE, PLAIN, DEFINED, DEFINED),
    [RECORD_EVENT] = LAYOUT(record_event, EVENT, SCOPE),
    [RECORD_GRAPH_NODE] = LAYOUT(record_graph_node, DESCRIPTION, SCOPE, PLAIN, PLAIN, DEFINED),
    [RECORD_OPERATION] =
        LAYOUT(record_operation, EVENT, SCOPE, PLAIN, PLAIN, PLAIN, DEFINED, DEFINED),
    [RECORD_COMPLETION] = LAYOUT(record_completion, EVENT, SCOPE),
    [RECORD_WAIT] = LAYOUT(record_wait, EVENT, SCOPE),
    [RECORD_UNSEEN] = LAYOUT(record_unseen, DESCRIPTION, TIME, SCOPE, DEFINED),
    // A range that starts during a delay may last beyond it.
    [RECORD_ANNOTATION] = LAYOUT(record_annotation, DESCRIPTION, TIME, END, THREAD, DEFINED,
                                 DEFINED, PLAIN, PLAIN, SCOPE, PLAIN, DEFINED),
    [RECORD_RANGE_END] = LAYOUT(record_range_end, DESCRIPTION, TIME, SCOPE),
};

static int64_t translate(struct lane *lane, enum field_kind kind, const int64_t *field,
                         unsigned interface)
{
    switch (kind) {
    case SCOPE:
        return lane->sender->first_scope + interface;
    case THREAD:
        return *field ? sender_thread_number(lane->sender, *field) : lane->thread;
    case DEFINED:
        return lane_definition(lane, *field);
    case TIME:
        return lane_time(lane, *field);
    case END:
        return lane_time(lane, *field) - field[-1];
    default:
        return *field;
    }
}

static void translate_fields(struct lane *lane, const struct layout *layout, unsigned interface,
                             const void *body, int64_t *fields)
{
    memcpy(fields, body, layout->size);
    for (size_t i = 0; i < layout->size / sizeof *fields; i++)
        fields[i] = translate(lane, layout->fields[i], &fields[i], interface);
}

bool lane_open_call(struct lane *lane, struct message message, const void *body)
{
    int64_t fields[MAX_FIELDS];
    lane->open_call.thread = 0;
    if (message.size != sizeof lane->open_call)
        return !message.size;
    translate_fields(lane, &layouts[RECORD_CALL], message.interface, body, fields);
    if (!lane->sender->intake->is_delayed)
        memcpy(&lane->open_call, fields, sizeof lane->open_call);
    return true;
}

static bool labels_no_thread(const struct lane *lane, const void *body)
{
    struct record_label label;
    memcpy(&label, body, sizeof label);
    return label.thread && !sender_has_thread(lane->sender, label.thread);
}

bool lane_forward_record(struct lane *lane, struct message message, const void *body)
{
    int64_t fields[MAX_FIELDS];
    const struct layout *layout = &layouts[message.type < COUNT_OF(layouts) ? message.type : 0];
    if (!layout->size || message.size != layout->size || message.size > sizeof fields)
        return false;
    if (layout->purpose == EVENT && lane->sender->intake->is_delayed)
        return true;
    if (message.type == RECORD_LABEL && labels_no_thread(lane, body))
        return true;
    if (message.type == RECORD_CALL)
        lane->open_call.thread = 0;
    translate_fields(lane, layout, message.interface, body, fields);
    writer_append(lane_writer(lane), message.type, fields, message.size);
    return true;
}

// event.c: parses one event. Nearly all the time of reading a trace is spent here.
#include "import/chrome/batch.h"

enum { MICROSECOND_DECIMALS = 3 };

// The values of an event's commonest keys, by enum chrome_key. Unused keys are written here too.
typedef struct json_value event_values[KEY_DURATION + 1];

static inline struct chrome_member *add_member(struct chrome_batch *batch, uint8_t key)
{
    VECTOR_RESERVE(&batch->members, batch->members.count + 1);
    struct chrome_member *member = &batch->members.items[batch->members.count++];
    member->key = key;
    return member;
}

static bool read_arguments(struct chrome_batch *batch, struct json_scan *scan)
{
    struct json_keys *keys = &batch->argument_keys;
    struct json_value ignored;
    scan->at = json_skip_space(scan->at);
    if (*scan->at != '{')
        return json_read_any_value(scan, false, &ignored);
    scan->at++;
    struct json_key *key = &keys->start;
    while ((key = json_keys_next(keys, key, scan))->step == JSON_MORE) {
        struct json_value *value = &ignored;
        if (key->meaning != ARGUMENT_OTHER || batch->keeps_details) {
            struct chrome_member *member = add_member(batch, key->meaning);
            member->name = json_keys_name(keys, key, scan);
            value = &member->value;
        }
        if (!json_read_value(scan, false, value))
            return false;
    }
    return key->step == JSON_ENDED;
}

// A name can hold anything, even what looks like JSON, but one of an event's keys follows it.
static bool mend_name(struct json_scan *scan, struct json_value *name)
{
    scan->at = json_skip_space(scan->at);
    for (const char *quote = scan->at + 1; *scan->at == '"' && quote < scan->end; quote++) {
        const char *next = *quote == '"' ? json_skip_space(quote + 1) : quote;
        if (*quote == '"' && *next == ',' && chrome_is_event_key(json_skip_space(next + 1))) {
            json_take_string(scan, quote, name);
            return true;
        }
    }
    return json_read_any_value(scan, false, name);
}

static inline bool read_members(struct chrome_batch *batch, struct json_scan *scan,
                                event_values values)
{
    struct json_keys *keys = &batch->event_keys;
    struct json_key *key = &keys->start;
    while ((key = json_keys_next(keys, key, scan))->step == JSON_MORE) {
        bool is_read;
        if (key->meaning == KEY_ARGUMENTS)
            is_read = read_arguments(batch, scan);
        else if (key->meaning > KEY_DURATION)
            is_read = json_read_value(scan, false, &add_member(batch, key->meaning)->value);
        else if (scan->is_mending && key->meaning == KEY_NAME && !values[KEY_NAME].type)
            is_read = mend_name(scan, &values[KEY_NAME]);
        else
            is_read = json_read_value(scan, false, &values[key->meaning]);
        if (!is_read)
            return false;
    }
    return key->step == JSON_ENDED;
}

// Flows, counters and the instants of one thread are only ever drawn.
static bool is_detail(const struct chrome_batch *batch, char phase, size_t first_member)
{
    if (phase != 'i' && phase != 'I')
        return phase == 's' || phase == 'f' || phase == 't' || phase == 'C';
    for (size_t i = first_member; i < batch->members.count; i++)
        if (batch->members.items[i].key == KEY_INSTANT_SCOPE)
            return !json_equals(batch->members.items[i].value, "g");
    return true;
}

static bool is_whole(struct json_value value)
{
    if (!value.length)
        return false;
    const char *rest = json_skip_digits(value.text + (*value.text == '-'));
    size_t left = (size_t)(value.text + value.length - rest);
    return !left || (left == 2 && !memcmp(rest, ".0", 2));
}

static inline struct chrome_id read_id(struct json_value value)
{
    struct chrome_id id = {NO_NUMBER, value};
    if (value.type == JSON_DIGITS || is_whole(value))
        json_to_fixed(value, 0, &id.number);
    return id;
}

static inline int64_t read_time_ns(struct json_value value)
{
    int64_t time_ns = NO_NUMBER;
    if (value.type)
        json_to_fixed(value, MICROSECOND_DECIMALS, &time_ns);
    return time_ns;
}

// Returns whether the event was kept.
static inline bool add_event(struct chrome_batch *batch, const char *start, size_t first_member,
                             const event_values values)
{
    if (values[KEY_PHASE].type != JSON_STRING || values[KEY_PHASE].length != 1) {
        if (*json_skip_space(start + 1) != '}') // Some writers end their list with `{}`.
            chrome_batch_note(batch, DAMAGE_NO_PHASE, start);
        return false;
    }
    char phase = *values[KEY_PHASE].text;
    batch->found.event_count++;
    if (phase != 'X' && !batch->keeps_details && is_detail(batch, phase, first_member))
        return false;
    VECTOR_RESERVE(&batch->events, batch->events.count + 1);
    struct chrome_event *event = &batch->events.items[batch->events.count];
    event->time_ns = read_time_ns(values[KEY_TIME]);
    event->duration_ns = read_time_ns(values[KEY_DURATION]);
    if ((event->time_ns == NO_NUMBER && phase != 'M') ||
        (event->duration_ns == NO_NUMBER && phase == 'X' && values[KEY_DURATION].type)) {
        chrome_batch_note(batch, DAMAGE_NO_TIME, start);
        return false;
    }
    event->pid = read_id(values[KEY_PID]);
    event->tid = read_id(values[KEY_TID]);
    event->name = values[KEY_NAME];
    event->category = values[KEY_CATEGORY];
    event->first_member = (uint32_t)first_member;
    event->member_count = (uint32_t)(batch->members.count - first_member);
    event->offset = (uint32_t)(start - batch->text);
    event->phase = phase;
    batch->events.count++;
    return true;
}

bool chrome_batch_read_event(struct chrome_batch *batch, struct json_scan *scan)
{
    const char *start = scan->at++;
    size_t first_member = batch->members.count;
    event_values values;
    for (size_t key = KEY_PHASE; key <= KEY_DURATION; key++)
        values[key] = (struct json_value){0};
    bool is_read = read_members(batch, scan, values) && scan->at <= scan->end;
    if (is_read && scan->flaws)
        chrome_batch_note_flaws(batch, scan);
    if (!is_read || !add_event(batch, start, first_member, values))
        batch->members.count = first_member;
    return is_read;
}

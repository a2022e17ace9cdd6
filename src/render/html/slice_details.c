#include "render/html/slice_details.h"

#include "analysis/device/idle_gaps.h"
#include "analysis/durations.h"
#include "analysis/host/stack_totals.h"
#include "base/units.h"
#include "render/cell_text.h"
#include "render/html/page_json.h"
#include "render/html/paint.h"

#include <sys/param.h>

enum { BUDGET_BYTES = 8 << 20, MOST_STACKS = 8, LONGEST_VALUE = 1000 };

// An operation's arguments that its lane, or its own fields, have said already.
static const char *const promoted[] = {
    "device",
    "stream",
    "grid",
    "block",
    "registers per thread",
    "shared memory",
    "bytes",
    "waits for",
    "est. achieved occupancy %",
    NULL,
};

void slice_details_deinit(struct slice_details *details)
{
    user_code_deinit(&details->code);
    string_pool_deinit(&details->texts);
}

static void put_field(struct buffer *out, const char *name, const char *value)
{
    put_open(out, NULL, '[');
    put_text(out, NULL, name);
    put_text(out, NULL, value);
    put_close(out, ']');
}

static bool is_listed(const char *name, const char *const *list)
{
    while (*list && strcmp(name, *list) != 0)
        list++;
    return *list;
}

static void put_arguments(struct buffer *out, const struct trace *trace, arguments_id id,
                          bool is_operation)
{
    struct argument_list arguments = trace_arguments(trace, id);
    const struct table table = {trace};
    SCOPED(buffer) value = {0};
    for (size_t i = 0; i < arguments.count; i++) {
        const char *name = trace_text(trace, arguments.items[i].name);
        // Serial numbers would fill the page, and say nothing to a reader.
        if (name_meaning(trace, NAME_ARGUMENT, arguments.items[i].name).is_vague ||
            (is_operation && is_listed(name, promoted)))
            continue;
        value.size = 0;
        cell_append_text(&value, &table, "", cell_value(&table, &arguments.items[i]));
        if (value.size > LONGEST_VALUE) {
            value.size = LONGEST_VALUE;
            buffer_append_text(&value, "\u2026");
        }
        put_field(out, name, buffer_text(&value));
    }
}

static void put_dimensions(struct buffer *out, const char *name, const uint32_t sizes[3])
{
    AUTO_FREE char *text = memory_format("%u \u00d7 %u \u00d7 %u", sizes[0], sizes[1], sizes[2]);
    if (sizes[0])
        put_field(out, name, text);
}

static void put_operation(struct buffer *out, const struct trace *trace,
                          const struct operation *operation)
{
    const struct kernel_shape *shape = trace_shape(trace, operation->shape);
    if (operation->bytes != NO_NUMBER)
        put_field(out, "size", units_bytes(operation->bytes).text);
    if (operation->flags & OPERATION_IS_PAGEABLE)
        put_field(out, "host memory", "pageable");
    if (!shape)
        return;
    put_dimensions(out, "grid", shape->grid);
    put_dimensions(out, "block", shape->block);
    if (shape->registers_per_thread)
        put_field(out, "registers per thread", units_count(shape->registers_per_thread).text);
    if (shape->shared_memory_bytes)
        put_field(out, "shared memory", units_bytes(shape->shared_memory_bytes).text);
    if (shape->occupancy >= 0)
        put_field(out, "occupancy", units_share(shape->occupancy).text);
}

struct share {
    struct stack_key key;
    int64_t time_ns;
};

typedef VECTOR(struct share) share_list;

static int compare_shares(const void *left, const void *right)
{
    const struct share *first = left, *second = right;
    int order = COMPARE(second->time_ns, first->time_ns);
    return order ? order : memcmp(&first->key, &second->key, sizeof first->key);
}

// Shares out the slice as the `idle` view would, the largest share first.
static void share_out(struct host_activity *host, const struct slice *slice, share_list *shares)
{
    struct idle_gap gap = {slice->start_ns, slice->end_ns, .launch_ns = slice->end_ns,
                           .operation = NO_ROW, .thread = slice->source};
    AUTO_VECTOR idle_part_list parts = {0};
    idle_gap_explain(host, &gap, &parts);
    SCOPED(map) keys = SET_OF(struct stack_key);
    VECTOR_EACH (part, &parts) {
        struct stack_key key = {part->stack, part->syscall, part->state};
        uint32_t number = map_intern(&keys, &key);
        VECTOR_EXTEND(shares, number + 1);
        shares->items[number].key = key;
        shares->items[number].time_ns += part->end_ns - part->start_ns;
    }
    VECTOR_SORT(shares, compare_shares);
}

// Names the user's own frame under which most of the time was spent, if any has half of it.
static string_id main_site(struct slice_details *details, const share_list *shares,
                           int64_t length_ns)
{
    const struct trace *trace = details->code.trace;
    SCOPED(map) times = MAP_OF(string_id, int64_t);
    string_id winner = 0;
    VECTOR_EACH (share, shares) {
        if (!share->key.stack)
            continue;
        string_id name =
            stack_top(trace, user_code_site(&details->code, share->key.stack)).function;
        if ((*(int64_t *)map_ensure(&times, &name) += share->time_ns) > length_ns / 2)
            winner = name;
    }
    if (!winner || *(int64_t *)map_find(&times, &winner) >= length_ns - length_ns / 10)
        return winner;
    return trace_intern_format(trace, "mostly %s", trace_text(trace, winner));
}

static void put_host(struct buffer *out, struct slice_details *details, struct slice *slice)
{
    AUTO_VECTOR share_list shares = {0};
    share_out(details->host, slice, &shares);
    int64_t length_ns = slice->end_ns - slice->start_ns;
    string_id site = main_site(details, &shares, length_ns);
    if (site && (slice->paint == PAINT_IDLE + IDLE_HOST || slice->paint == PAINT_STATE))
        slice->name = site;
    put_open(out, "host", '[');
    for (size_t i = 0; i < MIN(shares.count, MOST_STACKS); i++) {
        struct stack_key key = shares.items[i].key;
        put_open(out, NULL, '[');
        put_integer(out, NULL, dictionary_stack(details->dictionary, key.stack));
        put_integer(out, NULL, PAINT_STATE + key.state);
        put_integer(out, NULL, dictionary_name(details->dictionary, key.syscall));
        put_integer(out, NULL, shares.items[i].time_ns);
        put_close(out, ']');
    }
    put_close(out, ']');
    if (shares.count > MOST_STACKS)
        put_integer(out, "more_stacks", (int64_t)shares.count - MOST_STACKS);
}

static void put_fields(struct buffer *out, const struct trace *trace, const struct slice *slice)
{
    const struct operation *operation =
        slice->source_kind == SOURCE_OPERATION ? &trace->operations.items[slice->source] : NULL;
    put_open(out, "fields", '[');
    if (operation)
        put_operation(out, trace, operation);
    put_arguments(out, trace, operation ? operation->arguments : slice->source, operation);
    put_close(out, ']');
}

uint32_t slice_details_add(struct slice_details *details, struct slice *slice)
{
    if (slice->source_kind == SOURCE_NONE ||
        (slice->source_kind == SOURCE_ARGUMENTS && !slice->source))
        return 0;
    SCOPED(buffer) text = {0};
    put_open(&text, NULL, '{');
    if (slice->source_kind == SOURCE_HOST)
        put_host(&text, details, slice);
    else
        put_fields(&text, details->dictionary->trace, slice);
    put_close(&text, '}');

    string_id known = string_pool_find(&details->texts, buffer_text(&text), text.size);
    if (known)
        return known;
    if (details->size > BUDGET_BYTES) {
        details->left_out++;
        return 0;
    }
    details->size += text.size;
    return string_pool_intern(&details->texts, buffer_text(&text), text.size);
}

void slice_details_put(struct buffer *out, const struct slice_details *details)
{
    put_open(out, "details", '[');
    put_json(out, NULL, "{}");
    VECTOR_EACH (text, &details->texts.strings)
        put_json(out, NULL, text->text);
    put_close(out, ']');
}

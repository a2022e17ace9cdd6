#include "recording/window/record_links.h"

#define WIDTH(record) (sizeof(struct record_##record) / sizeof(int64_t))
#define AT(record, field) (1 + offsetof(struct record_##record, field) / sizeof(int64_t))

// clang-format off
#define CALL_LAYOUT \
    {ROLE_WORK, WIDTH(call), AT(call, correlation), AT(call, scope), \
     {{AT(call, thread), RECORD_THREAD}, {AT(call, stack), RECORD_STACK}, \
      {AT(call, name), RECORD_STRINGS}}}

#define RANGE_LINKS \
    {AT(range, thread), RECORD_THREAD}, {AT(range, name), RECORD_STRINGS}, \
    {AT(range, domain), RECORD_STRINGS}

// Which of a hit's values are strings depends on its probe.
#define HIT_LAYOUT(value_count) \
    {ROLE_READING, AT(hit, values) - 1 + (value_count), 0, 0, \
     {{AT(hit, thread), RECORD_THREAD}, {AT(hit, probe), RECORD_PROBE}, \
      {AT(hit, stack), RECORD_STACK}}}

static const struct record_layout layouts[RECORD_TYPE_LIMIT] = {
    [RECORD_PROCESS] = {ROLE_DEFINITION, WIDTH(process), AT(process, process), 0,
        {{AT(process, name), RECORD_STRINGS}, {AT(process, command_line), RECORD_STRINGS}}},
    [RECORD_THREAD] = {ROLE_DEFINITION, WIDTH(thread), AT(thread, thread), 0,
        {{AT(thread, process), RECORD_PROCESS}, {AT(thread, name), RECORD_STRINGS},
         {AT(thread, thread), RECORD_LABEL}}},
    [RECORD_LABEL] = {ROLE_DEFINITION, WIDTH(label), AT(label, thread), 0,
        {{AT(label, name), RECORD_STRINGS}}},
    [RECORD_LOCATION] = {ROLE_DEFINITION, WIDTH(location), AT(location, location), 0,
        {{AT(location, module), RECORD_STRINGS}, {AT(location, location), RECORD_SYMBOL}}},
    [RECORD_SYMBOL] = {ROLE_PART, WIDTH(symbol), AT(symbol, location), 0,
        {{AT(symbol, function), RECORD_STRINGS}, {AT(symbol, file), RECORD_STRINGS}}},
    [RECORD_STACK] = {ROLE_DEFINITION, WIDTH(stack), AT(stack, stack), 0,
        {{AT(stack, parent), RECORD_STACK}, {AT(stack, location), RECORD_LOCATION}}},
    [RECORD_DEVICE] = {ROLE_DEFINITION, WIDTH(device), AT(device, device), AT(device, scope),
        {{AT(device, name), RECORD_STRINGS}, {AT(device, identity), RECORD_STRINGS},
         {AT(device, device), RECORD_CLOCK}}},
    [RECORD_STREAM] = {ROLE_DEFINITION, WIDTH(stream), AT(stream, stream), AT(stream, scope),
        {{AT(stream, device), RECORD_DEVICE}}},
    [RECORD_GRAPH_NODE] = {ROLE_DEFINITION, WIDTH(graph_node), AT(graph_node, node),
        AT(graph_node, scope),
        {{AT(graph_node, original), RECORD_GRAPH_NODE}, {AT(graph_node, stack), RECORD_STACK}}},
    [RECORD_PROBE] = {ROLE_DEFINITION, WIDTH(probe), AT(probe, probe), 0,
        {{AT(probe, name), RECORD_STRINGS}, {AT(probe, mark), RECORD_STRINGS},
         {AT(probe, probe), RECORD_PROBE_ARGUMENT}}},
    [RECORD_PROBE_ARGUMENT] = {ROLE_PART, WIDTH(probe_argument), AT(probe_argument, probe), 0,
        {{AT(probe_argument, name), RECORD_STRINGS}}},

    [RECORD_STATE] = {ROLE_READING, WIDTH(state), 0, 0,
        {{AT(state, thread), RECORD_THREAD}}},
    [RECORD_SAMPLE] = {ROLE_READING, WIDTH(sample), 0, 0,
        {{AT(sample, thread), RECORD_THREAD}, {AT(sample, stack), RECORD_STACK}}},
    [RECORD_SLEEP] = {ROLE_READING, WIDTH(sleep), 0, 0,
        {{AT(sleep, thread), RECORD_THREAD}, {AT(sleep, stack), RECORD_STACK},
         {AT(sleep, syscall), RECORD_STRINGS}}},
    [RECORD_HIT_OF_3] = HIT_LAYOUT(3),
    [RECORD_HIT_OF_8] = HIT_LAYOUT(8),
    [RECORD_HIT_OF_24] = HIT_LAYOUT(24),

    [RECORD_CLOCK] = {ROLE_WORK, WIDTH(clock), AT(clock, device), AT(clock, scope)},
    [RECORD_CALL] = CALL_LAYOUT,
    [RECORD_LATE_CALL] = CALL_LAYOUT,
    [RECORD_EVENT] = {ROLE_WORK, WIDTH(event)},
    [RECORD_WAIT] = {ROLE_WORK, WIDTH(wait)},
    [RECORD_UNSEEN] = {ROLE_WORK, WIDTH(unseen), 0, 0, {{AT(unseen, cause), RECORD_STRINGS}}},
    [RECORD_OPERATION] = {ROLE_WORK, WIDTH(operation), AT(operation, correlation),
        AT(operation, scope),
        {{AT(operation, name), RECORD_STRINGS}, {AT(operation, stream), RECORD_STREAM},
         {AT(operation, correlation), RECORD_CALL},
         {AT(operation, correlation), RECORD_LATE_CALL},
         {AT(operation, node), RECORD_GRAPH_NODE}}},
    [RECORD_COMPLETION] = {ROLE_WORK, WIDTH(completion), 0, AT(completion, scope),
        {{AT(completion, correlation), RECORD_OPERATION}}},
    [RECORD_RANGE] = {ROLE_WORK, WIDTH(range), 0, 0, {RANGE_LINKS}},
    [RECORD_ANNOTATION] = {ROLE_WORK, WIDTH(annotation), 0, 0,
        {RANGE_LINKS, {AT(annotation, details.category), RECORD_STRINGS}}},
    [RECORD_RANGE_END] = {ROLE_WORK, WIDTH(range_end)},
};
// clang-format on

const struct record_layout *record_layout_of(uint64_t type)
{
    return &layouts[type < RECORD_TYPE_LIMIT ? type : RECORD_STRINGS];
}

struct record_key record_follow(const struct record_layout *layout, const int64_t *record,
                                struct record_link link)
{
    bool is_scoped = layouts[link.type].scope_field;
    return (struct record_key){link.type, is_scoped ? record[layout->scope_field - 1] : 0,
                               record[link.field - 1]};
}

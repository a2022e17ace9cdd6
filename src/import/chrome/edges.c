// edges.c: events that mean something only together: begins and ends, and the points of a flow.
//
// They may come in any order, so they are kept, and sorted by group and time at the end.
#include "import/chrome/reader.h"
#include "model/row_sort.h"

typedef void group_reader(struct chrome_reader *reader, struct edge *edges, size_t count,
                          edge_list *unpaired);

static struct edge make_edge(const struct chrome_reader *reader, const struct event *event,
                             uint32_t group, char phase)
{
    return (struct edge){.time_ns = event->start_ns,
                         .offset = reader->offset + event->parsed->offset,
                         .group = group,
                         .lane = event->lane,
                         .name = event->name,
                         .category = event->category,
                         .kind = event->kind,
                         .phase = phase};
}

// An id is shared by all processes of a part, unless it is given as `"id2": {"local": ...}`.
static uint32_t group_by_id(struct chrome_reader *reader, const struct event *event)
{
    struct json_value id = chrome_value(event, KEY_ID), scoped = chrome_value(event, KEY_SCOPED_ID);
    struct json_value local = json_find_member(scoped, "local");
    if (scoped.type)
        id = local.type ? local : json_find_member(scoped, "global");
    const struct lane *lane = chrome_lane(reader, event->lane);
    uint32_t key[4] = {event->category, chrome_intern(reader, id),
                       chrome_intern(reader, chrome_value(event, KEY_ID_SCOPE)),
                       local.type ? lane->process_lane : NO_ROW - lane->part};
    return map_intern(&reader->edge_groups, key);
}

void chrome_add_nested_edge(struct chrome_reader *reader, const struct event *event)
{
    struct edge edge = make_edge(reader, event, event->lane, event->parsed->phase);
    edge.arguments = chrome_arguments(reader, event);
    if (edge.phase == 'B')
        kineto_begin(reader, event, &edge);
    VECTOR_PUSH(&reader->nested_edges, edge);
    if (reader->keeps_details)
        chrome_add_bound_flows(reader, event);
}

void chrome_add_async_edge(struct chrome_reader *reader, const struct event *event)
{
    bool is_begin = event->parsed->phase == 'b' || event->parsed->phase == 'S';
    struct edge edge = make_edge(reader, event, group_by_id(reader, event), is_begin ? 'B' : 'E');
    edge.arguments = chrome_arguments(reader, event);
    VECTOR_PUSH(&reader->async_edges, edge);
}

void chrome_add_flow_point(struct chrome_reader *reader, const struct event *event)
{
    const char *category = trace_text(reader->trace, event->category);
    // Arrows from launches are made again from correlations, which are more complete.
    if (kineto_is_launch_flow(category, trace_text(reader->trace, event->name)) ||
        !strcmp(category, "Kernel Launch"))
        return;
    struct edge point = make_edge(reader, event, group_by_id(reader, event), event->parsed->phase);
    VECTOR_PUSH(&reader->flow_points, point);
}

void chrome_add_bound_flows(struct chrome_reader *reader, const struct event *event)
{
    string_id id = chrome_intern(reader, chrome_value(event, KEY_BIND_ID));
    bool is_in = id && chrome_value(event, KEY_FLOW_IN).type == JSON_TRUE;
    bool is_out = id && chrome_value(event, KEY_FLOW_OUT).type == JSON_TRUE;
    if (!is_in && !is_out)
        return;
    uint32_t group = map_intern(&reader->edge_groups, (uint32_t[4]){NO_ROW, id});
    struct edge point = make_edge(reader, event, group, "fst"[is_out + (is_in && is_out)]);
    VECTOR_PUSH(&reader->flow_points, point);
}

static int compare_edges(const void *left_row, const void *right_row)
{
    const struct edge *left = left_row, *right = right_row;
    if (left->group != right->group)
        return COMPARE(left->group, right->group);
    if (left->time_ns != right->time_ns)
        return COMPARE(left->time_ns, right->time_ns);
    if ((left->phase == 's') != (right->phase == 's'))
        return left->phase == 's' ? -1 : 1;
    return COMPARE(left->offset, right->offset);
}

static uint32_t group_of(const void *edge, const void *context)
{
    (void)context;
    return ((const struct edge *)edge)->group;
}

// The edges must be sorted.
static void read_groups(struct chrome_reader *reader, edge_list *edges, group_reader *read,
                        edge_list *unpaired)
{
    for (size_t first = 0, end = 0; first < edges->count; first = end) {
        while (end < edges->count && edges->items[end].group == edges->items[first].group)
            end++;
        read(reader, &edges->items[first], end - first, unpaired);
    }
    VECTOR_FREE(edges);
}

static void pair_nested(struct chrome_reader *reader, struct edge *edges, size_t count,
                        edge_list *unpaired)
{
    chrome_pair_edges(reader, edges, count, 0, unpaired);
}

static void pair_async(struct chrome_reader *reader, struct edge *edges, size_t count,
                       edge_list *unpaired)
{
    chrome_pair_edges(reader, edges, count, SPAN_IS_ASYNC, unpaired);
}

// Many writers count ids from 0 in each process, so an end first looks for its begin in its own.
static void pair_async_by_process(struct chrome_reader *reader, struct edge *edges, size_t count,
                                  edge_list *unpaired)
{
    AUTO_VECTOR edge_list by_process = {0};
    AUTO_VECTOR edge_list left = {0};
    for (size_t i = 0; i < count; i++) {
        edges[i].group = chrome_lane(reader, edges[i].lane)->process_lane;
        VECTOR_PUSH(&by_process, edges[i]);
    }
    VECTOR_SORT(&by_process, compare_edges);
    read_groups(reader, &by_process, pair_async, &left);
    VECTOR_EACH (edge, &left)
        edge->group = 0;
    VECTOR_SORT(&left, compare_edges);
    read_groups(reader, &left, pair_async, unpaired);
}

static struct flow_end flow_end_at(struct chrome_reader *reader, const struct edge *point)
{
    const struct lane *lane = chrome_lane(reader, point->lane);
    if (lane->stream != NO_ROW && lane->thread == NO_ROW)
        return (struct flow_end){point->time_ns, lane->stream, true};
    return (struct flow_end){point->time_ns, chrome_lane_thread(reader, point->lane), false};
}

// A point with no start before it is normal: its start was before the capture.
static void chain_flow(struct chrome_reader *reader, struct edge *points, size_t count,
                       edge_list *unpaired)
{
    (void)unpaired;
    if (count == 2 && points[1].phase == 's') { // Clocks can put an arrow's head before its tail.
        struct edge head = points[0];
        points[0] = points[1];
        points[1] = head;
    }
    for (size_t i = 1; i < count; i++) {
        const struct edge *from = &points[i - 1];
        if (from->phase == 'f' || points[i].phase == 's')
            continue;
        struct flow flow = {
            .from = flow_end_at(reader, from), .name = from->name, .category = from->category};
        flow.to = flow_end_at(reader, &points[i]);
        VECTOR_PUSH(&reader->trace->flows, flow);
    }
}

static void settle_unpaired(struct chrome_reader *reader, edge_list *unpaired, enum span_flag flags)
{
    VECTOR_EACH (edge, unpaired) {
        if (edge->phase == 'B')
            chrome_add_edge_span(reader, edge, NULL, flags);
        else
            chrome_note_damage(reader, DAMAGE_LONE_END, 1, edge->offset);
    }
    unpaired->count = 0;
}

void chrome_finish_edges(struct chrome_reader *reader)
{
    AUTO_VECTOR edge_list unpaired = {0};
    // They are in the file's order, which these sorts keep among those of one time.
    row_sort(&reader->nested_edges,
             &(struct row_order){sizeof(struct edge), reader->lanes.count, group_of});
    row_sort(&reader->async_edges,
             &(struct row_order){sizeof(struct edge), reader->edge_groups.count, group_of});
    VECTOR_SORT(&reader->flow_points, compare_edges);
    read_groups(reader, &reader->nested_edges, pair_nested, &unpaired);
    settle_unpaired(reader, &unpaired, 0);
    read_groups(reader, &reader->async_edges, pair_async_by_process, &unpaired);
    settle_unpaired(reader, &unpaired, SPAN_IS_ASYNC);
    read_groups(reader, &reader->flow_points, chain_flow, NULL);
}

// time_index.h: finds the rows of a list that may overlap a period, without reading the others.
//
// Rows are taken in blocks, and a binary tree holds the earliest start and latest end under each
// node. A search passes over every node that lies outside the period. It needs no order, and is
// fast wherever most rows lie near their neighbours in time, as in a table sorted by lane and
// start. A span that lasts the whole run costs only its own block.
#pragma once
#include "model/trace.h"

typedef VECTOR(uint32_t) row_list;

// Zeroed, it is not yet built.
struct time_index {
    struct interval *nodes; // Node N has the children 2N and 2N + 1; the root is 1.
    size_t leaf_count, row_count;
};

// `extent_of` gives the first and last time of a row.
void time_index_init(struct time_index *index, size_t row_count,
                     struct interval (*extent_of)(const void *context, size_t row),
                     const void *context);
void time_index_deinit(struct time_index *index);

// Appends, in order, every row that overlaps or touches the period, and some of their neighbours.
void time_index_find(const struct time_index *index, struct interval period, row_list *rows);

// The shortest interval that holds both. NO_INTERVAL adds nothing.
#define NO_INTERVAL ((struct interval){INT64_MAX, INT64_MIN})
static inline struct interval interval_cover(struct interval left, struct interval right)
{
    return (struct interval){left.start_ns < right.start_ns ? left.start_ns : right.start_ns,
                             left.end_ns > right.end_ns ? left.end_ns : right.end_ns};
}

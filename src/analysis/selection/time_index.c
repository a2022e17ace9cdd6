#include "analysis/selection/time_index.h"

#include <sys/param.h>

enum { BLOCK_ROWS = 32 };

void time_index_init(struct time_index *index, size_t row_count,
                     struct interval (*extent_of)(const void *context, size_t row),
                     const void *context)
{
    size_t leaf_count = 1;
    while (leaf_count * BLOCK_ROWS < row_count)
        leaf_count *= 2;
    struct interval *nodes = memory_new(2 * leaf_count, sizeof *nodes);
    for (size_t leaf = 0; leaf < leaf_count; leaf++) {
        struct interval extent = NO_INTERVAL;
        for (size_t row = leaf * BLOCK_ROWS; row < MIN((leaf + 1) * BLOCK_ROWS, row_count); row++)
            extent = interval_cover(extent, extent_of(context, row));
        nodes[leaf_count + leaf] = extent;
    }
    for (size_t node = leaf_count - 1; node; node--)
        nodes[node] = interval_cover(nodes[2 * node], nodes[2 * node + 1]);
    *index = (struct time_index){.nodes = nodes, .leaf_count = leaf_count, .row_count = row_count};
}

void time_index_deinit(struct time_index *index)
{
    memory_release(&index->nodes);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the tree.
static void find_under(const struct time_index *index, size_t node, struct interval period,
                       row_list *rows)
{
    if (index->nodes[node].start_ns > period.end_ns || index->nodes[node].end_ns < period.start_ns)
        return;
    if (node < index->leaf_count) {
        find_under(index, 2 * node, period, rows);
        find_under(index, 2 * node + 1, period, rows);
        return;
    }
    size_t first = (node - index->leaf_count) * BLOCK_ROWS;
    for (size_t row = first; row < MIN(first + BLOCK_ROWS, index->row_count); row++)
        VECTOR_PUSH(rows, (uint32_t)row);
}

void time_index_find(const struct time_index *index, struct interval period, row_list *rows)
{
    find_under(index, 1, period, rows);
}

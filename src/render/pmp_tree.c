#include "render/pmp_tree.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

// An inverted tree repeats its callers under every function, so their number has to have a limit.
enum { CALLER_LIMIT = 2048, ROOT = 0 };

struct node_key {
    uint32_t parent;
    string_id name;
};

// A node's number is greater than its parent's.
struct tree {
    const struct trace *trace;
    struct map nodes;          // struct node_key to its samples.
    struct map nodes_of_stack; // To the node that counts its samples.
};

struct line {
    const char *name;
    int64_t samples;
    uint32_t node, parent;
};

struct visit {
    size_t line, depth;
};

static void tree_deinit(struct tree *tree)
{
    map_deinit(&tree->nodes);
    map_deinit(&tree->nodes_of_stack);
}

static int64_t *samples_of(const struct tree *tree, uint32_t node)
{
    return map_value(&tree->nodes, node);
}

static uint32_t child_named(struct tree *tree, uint32_t parent, string_id name)
{
    return map_intern(&tree->nodes,
                      &(struct node_key){parent, name ? name : trace_intern(tree->trace, "???")});
}

static string_id innermost_name(const struct tree *tree, stack_id stack)
{
    const struct stacks *stacks = tree->trace->stacks;
    return stacks_frame(stacks, stacks_node(stacks, stack).frame).function;
}

static uint32_t node_from_callers(struct tree *tree, stack_id stack)
{
    AUTO_VECTOR VECTOR(stack_id) unseen = {0};
    const uint32_t *known = NULL;
    for (; stack && !(known = map_find(&tree->nodes_of_stack, &stack));
         stack = stacks_node(tree->trace->stacks, stack).parent)
        VECTOR_PUSH(&unseen, stack);
    uint32_t node = known ? *known : ROOT;
    while (unseen.count) {
        stack = unseen.items[--unseen.count];
        node = child_named(tree, node, innermost_name(tree, stack));
        *(uint32_t *)map_ensure(&tree->nodes_of_stack, &stack) = node;
    }
    return node;
}

static uint32_t node_from_callee(struct tree *tree, stack_id stack)
{
    uint32_t *node = map_ensure(&tree->nodes_of_stack, &stack);
    if (*node != ROOT)
        return *node;
    for (int depth = 0; stack && depth < CALLER_LIMIT; depth++) {
        *node = child_named(tree, *node, innermost_name(tree, stack));
        stack = stacks_node(tree->trace->stacks, stack).parent;
    }
    return *node = stack ? child_named(tree, *node, trace_intern(tree->trace, "...")) : *node;
}

// The instants lie in the middles of equal parts of the trace.
static int64_t count_instants_before(const struct trace *trace, int64_t instants, int64_t time_ns)
{
    return llround((double)(time_ns - trace->start_ns) / (double)(trace->end_ns - trace->start_ns) *
                   (double)instants);
}

static void add_activity(struct tree *tree, const struct activity *activity,
                         const struct pmp_options *options)
{
    int64_t samples = activity->samples;
    if (options->instants)
        samples = count_instants_before(tree->trace, options->instants, activity->end_ns) -
                  count_instants_before(tree->trace, options->instants, activity->start_ns);
    if (!samples)
        return;
    uint32_t node = !activity->stack && options->instants ? child_named(tree, ROOT, 0)
                    : options->is_inverted                ? node_from_callee(tree, activity->stack)
                                           : node_from_callers(tree, activity->stack);
    *samples_of(tree, node) += samples;
}

// Siblings lie together: the largest first, and equal ones by name, descending.
static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(b->name, a->name);
}

// The length in bytes of the first `count` characters.
static size_t measure(const char *text, int64_t count)
{
    size_t length = 0;
    for (; text[length] && count > 0; count--)
        for (length++; (text[length] & 0xc0) == 0x80;)
            length++;
    return length;
}

// Where the tree alone fills the width, wrapping cannot help, and the name is printed whole.
static void print_line(FILE *stream, const char *prefix, const struct line *line, double percent,
                       const struct pmp_options *options)
{
    SCOPED(buffer) printable = {0};
    text_append_printable(&printable, line->name, strlen(line->name));
    const char *name = buffer_text(&printable);
    int head = fprintf(stream, "%s+ %.2f%% ", prefix, percent);
    int64_t room = options->width > head ? options->width - head : INT64_MAX;
    if (options->truncates && name[measure(name, room)]) {
        fprintf(stream, "%.*s...\n", (int)measure(name, room - 3), name);
        return;
    }
    for (size_t length; name[length = measure(name, room)]; name += length)
        fprintf(stream, "%.*s\n%-*s", (int)length, name, head, prefix);
    fprintf(stream, "%s\n", name);
}

// `lines` is sorted. The prefix has a character for each level above the line being printed.
static void print_lines(FILE *stream, const struct line *lines, size_t count, int64_t total,
                        const struct pmp_options *options)
{
    AUTO_FREE size_t *first_children = memory_new(count + 1, sizeof *first_children); // Plus one.
    for (size_t i = count; i--;)
        first_children[lines[i].parent] = i + 1;
    AUTO_VECTOR VECTOR(struct visit) pending = {0};
    SCOPED(buffer) prefix = {0};
    if (count)
        VECTOR_PUSH(&pending, (struct visit){0});
    while (pending.count) {
        struct visit visit = pending.items[--pending.count];
        const struct line *line = &lines[visit.line];
        bool has_sibling = visit.line + 1 < count && line[1].parent == line->parent;
        double percent = 100.0 * (double)line->samples / (double)total;
        prefix.size = visit.depth;
        print_line(stream, buffer_text(&prefix), line, percent, options);
        buffer_append_byte(&prefix, has_sibling ? '|' : ' ');
        if (has_sibling)
            VECTOR_PUSH(&pending, (struct visit){visit.line + 1, visit.depth});
        if (first_children[line->node] && percent >= options->threshold_percent)
            VECTOR_PUSH(&pending, (struct visit){first_children[line->node] - 1, visit.depth + 1});
    }
}

static bool is_wanted(const char *name, const struct pmp_options *options)
{
    return (!options->match || text_contains_any(name, options->match)) &&
           !(options->exclude && text_contains_any(name, options->exclude));
}

static void print_thread(FILE *stream, const struct trace *trace, const struct thread *thread,
                         int64_t number, const struct pmp_options *options)
{
    const char *name = thread->name ? trace_text(trace, thread->name) : "None";
    SCOPED(tree) tree = {trace, MAP_OF(struct node_key, int64_t), MAP_OF(stack_id, uint32_t)};
    map_intern(&tree.nodes, &(struct node_key){NO_ROW});
    for (uint32_t i = 0, count = is_wanted(name, options) ? thread->activities.count : 0; i < count;
         i++)
        add_activity(&tree, &trace->activities.items[thread->activities.first + i], options);
    AUTO_VECTOR VECTOR(struct line) lines = {0};
    for (uint32_t node = (uint32_t)tree.nodes.count - 1; node != ROOT; node--) {
        const struct node_key *key = map_key(&tree.nodes, node);
        *samples_of(&tree, key->parent) += *samples_of(&tree, node);
        VECTOR_PUSH(&lines, (struct line){trace_text(trace, key->name), *samples_of(&tree, node),
                                          node, key->parent});
    }
    VECTOR_SORT(&lines, compare_lines);
    fprintf(stream, "\nThread: %" PRId64 " (", number);
    text_print(stream, name);
    fprintf(stream, ") - %" PRId64 " samples \n\n", *samples_of(&tree, ROOT));
    print_lines(stream, lines.items, lines.count, *samples_of(&tree, ROOT), options);
}

// gdb numbers threads as it meets them: the main thread, and then in order of creation.
struct listed_thread {
    int64_t number; // gdb's, if the file has it; else 0.
    int64_t pid, order;
    const struct thread *thread;
};

static int compare_threads(const void *left, const void *right)
{
    const struct listed_thread *a = left, *b = right;
    if (a->number != b->number)
        return COMPARE(a->number, b->number);
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->order != b->order ? COMPARE(a->order, b->order) : COMPARE(a->thread, b->thread);
}

void pmp_tree_print(FILE *stream, const struct trace *trace, const struct pmp_options *options)
{
    AUTO_VECTOR VECTOR(struct listed_thread) threads = {0};
    VECTOR_EACH (thread, &trace->threads) {
        int64_t pid = trace->processes.items[thread->process].pid;
        VECTOR_PUSH(&threads,
                    (struct listed_thread){strtoll(trace_text(trace, thread->key), NULL, 10), pid,
                                           thread->tid == pid ? 0 : thread->tid, thread});
    }
    VECTOR_SORT(&threads, compare_threads);
    fputc('\n', stream);
    VECTOR_EACH (listed, &threads)
        print_thread(stream, trace, listed->thread,
                     listed->number ? listed->number : listed - threads.items + 1, options);
}

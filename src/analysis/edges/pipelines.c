#include "analysis/edges/pipelines.h"

#include "analysis/host/host_activity.h"
#include "analysis/host/thread_roles.h"
#include "base/bisect.h"
#include "base/clock.h"
#include "model/meanings.h"

#include <sys/param.h>

// How far apart two stages may start, and how late one may notice the other's exit, on a busy
// machine.
#define START_SLACK_NS (250 * MILLISECOND_NS)
#define EXIT_SLACK_NS (100 * MILLISECOND_NS)
#define REAP_SLACK_NS (20 * MILLISECOND_NS)

// How many other processes may have been started between two stages, and how many shells may be
// waiting at once.
enum { NEIGHBOUR_LIMIT = 8, SHELL_LIMIT = 16 };

struct candidate {
    const struct process *process;
    struct interval life;
    int64_t last_read_ns; // When its last wait to read ended.
    bool awaits_children;
    uint32_t thread;
    const struct candidate *parent; // Or NULL.
};

static struct meaning wait_meaning(const struct trace *trace, const struct activity *activity)
{
    return activity->state == STATE_BLOCKED ? name_meaning(trace, NAME_SYSCALL, activity->syscall)
                                            : (struct meaning){0};
}

static struct candidate describe(const struct pipelines *pipelines, uint32_t thread)
{
    const struct trace *trace = pipelines->trace;
    struct candidate found = {.process = trace_thread_process(trace, thread),
                              .life = pipelines->lives[thread].time,
                              .last_read_ns = INT64_MIN,
                              .thread = thread};
    struct row_range rows = trace->threads.items[thread].activities;
    for (uint32_t i = 0; i < rows.count; i++) {
        const struct activity *activity = &trace->activities.items[rows.first + i];
        struct meaning meaning = wait_meaning(trace, activity);
        if (meaning.may_use_pipe && meaning.wait == WAIT_INPUT)
            found.last_read_ns = activity->end_ns;
        found.awaits_children |= meaning.awaits_child;
    }
    return found;
}

static int compare_candidates(const void *left_row, const void *right_row)
{
    const struct process *left = ((const struct candidate *)left_row)->process,
                         *right = ((const struct candidate *)right_row)->process;
    return left->rank != right->rank ? COMPARE(left->rank, right->rank)
                                     : COMPARE(left->pid, right->pid);
}

static struct activity_list during(const struct trace *trace, uint32_t thread, int64_t start_ns,
                                   int64_t end_ns)
{
    struct row_range rows = trace->threads.items[thread].activities;
    return activities_during(
        (struct activity_list){.items = &trace->activities.items[rows.first], .count = rows.count},
        start_ns, end_ns);
}

enum kinship { NO_KIN, WAITS_MEANWHILE, WAKES_AT_EXIT };

static enum kinship find_kinship(const struct trace *trace, const struct candidate *shell,
                                 const struct candidate *child)
{
    struct interval life = child->life;
    int64_t middle_ns = life.start_ns + (life.end_ns - life.start_ns) / 2;
    struct activity_list then = during(trace, shell->thread, middle_ns, middle_ns + 1);
    if (shell->life.end_ns < life.end_ns - REAP_SLACK_NS || !then.count ||
        !wait_meaning(trace, then.items).awaits_child)
        return NO_KIN;
    int64_t until_ns = life.end_ns + REAP_SLACK_NS;
    then = during(trace, shell->thread, life.end_ns - REAP_SLACK_NS, until_ns);
    for (size_t i = 0; i < then.count; i++)
        if (then.items[i].end_ns < until_ns && wait_meaning(trace, &then.items[i]).awaits_child)
            return WAKES_AT_EXIT;
    return WAITS_MEANWHILE;
}

// Of equally likely parents, the youngest is taken.
static void find_parents(const struct trace *trace, struct candidate *all, size_t count)
{
    const struct candidate *shells[SHELL_LIMIT];
    size_t shell_count = 0;
    for (struct candidate *child = all; child < all + count; child++) {
        enum kinship best = WAITS_MEANWHILE;
        size_t kept = 0;
        for (size_t i = 0; i < shell_count; i++) {
            enum kinship kinship = find_kinship(trace, shells[i], child);
            if (kinship >= best) {
                best = kinship;
                child->parent = shells[i];
            }
            if (shells[i]->life.end_ns > child->life.start_ns)
                shells[kept++] = shells[i];
        }
        shell_count = kept;
        if (child->awaits_children && shell_count < SHELL_LIMIT)
            shells[shell_count++] = child;
    }
}

static bool are_joined(const struct candidate *writer, const struct candidate *reader)
{
    const struct process *one = writer->process, *other = reader->process;
    // Subshells keep their parent's command line.
    bool are_alike = one->command_line == other->command_line && !reader->awaits_children;
    return one->rank == other->rank && writer->parent == reader->parent && !are_alike &&
           llabs(reader->life.start_ns - writer->life.start_ns) <= START_SLACK_NS &&
           reader->life.start_ns < writer->life.end_ns &&
           reader->life.end_ns >= writer->life.end_ns - EXIT_SLACK_NS &&
           reader->last_read_ns <= writer->life.end_ns + EXIT_SLACK_NS;
}

// `earlier_count` candidates lie before the reader.
static void join_to_writer(struct stage *stages, const struct candidate *reader,
                           size_t earlier_count)
{
    for (size_t back = 1; back <= MIN(earlier_count, NEIGHBOUR_LIMIT); back++) {
        const struct candidate *writer = reader - back;
        if (stages[writer->thread].reader || !are_joined(writer, reader))
            continue;
        stages[writer->thread].reader = reader->thread + 1;
        stages[reader->thread].writer = writer->thread + 1;
        return;
    }
}

static void inherit(struct stage *child, struct stage parent)
{
    child->writer = child->writer ? child->writer : parent.writer;
    child->reader = child->reader ? child->reader : parent.reader;
}

static int compare_births(const void *left_row, const void *right_row)
{
    const struct birth *left = left_row, *right = right_row;
    return left->parent != right->parent ? COMPARE(left->parent, right->parent)
                                         : COMPARE(left->time_ns, right->time_ns);
}

void pipelines_init(struct pipelines *pipelines, const struct trace *trace,
                    const struct thread_life *lives)
{
    struct stage *stages = memory_new(trace->threads.count, sizeof *stages);
    *pipelines = (struct pipelines){.trace = trace, .lives = lives, .stages = stages};
    AUTO_VECTOR VECTOR(struct candidate) all = {0};
    for (uint32_t row = 0; row < trace->threads.count && trace->processes.count > 1; row++)
        if (thread_is_main(trace, row) && trace->threads.items[row].activities.count)
            VECTOR_PUSH(&all, describe(pipelines, row));
    if (!all.count)
        return;
    VECTOR_SORT(&all, compare_candidates);
    find_parents(trace, all.items, all.count);
    for (size_t i = 0; i < all.count; i++)
        join_to_writer(stages, &all.items[i], i);
    VECTOR_EACH (child, &all) {
        if (!child->parent)
            continue;
        inherit(&stages[child->thread], stages[child->parent->thread]);
        VECTOR_PUSH(&pipelines->births, (struct birth){.time_ns = child->life.start_ns,
                                                       .parent = child->parent->thread,
                                                       .child = child->thread});
    }
    VECTOR_SORT(&pipelines->births, compare_births);
}

void pipelines_deinit(struct pipelines *pipelines)
{
    free(pipelines->stages);
    VECTOR_FREE(&pipelines->births);
}

// The stage itself, or the descendant that does its work during the wait.
static uint32_t find_worker(const struct pipelines *pipelines, uint32_t stage,
                            const struct activity *wait)
{
    const struct birth *all = pipelines->births.items;
    for (;;) {
        size_t born =
            BISECT(i, pipelines->births.count,
                   all[i].parent != stage ? all[i].parent < stage : all[i].time_ns < wait->end_ns);
        if (!born || all[born - 1].parent != stage ||
            pipelines->lives[all[born - 1].child].time.end_ns <= wait->start_ns)
            return stage;
        stage = all[born - 1].child;
    }
}

uint32_t pipelines_find_other_end(const struct pipelines *pipelines, const struct activity *wait)
{
    struct meaning meaning = wait_meaning(pipelines->trace, wait);
    struct stage stage = pipelines->stages[wait->thread];
    uint32_t other = (meaning.wait == WAIT_INPUT ? stage.writer : stage.reader) - 1;
    if (!meaning.may_use_pipe || other == NO_ROW)
        return NO_ROW;
    other = find_worker(pipelines, other, wait);
    struct interval life = pipelines->lives[other].time;
    return life.start_ns < wait->end_ns && wait->start_ns < life.end_ns ? other : NO_ROW;
}

// The records of `step` and `inject`. Each step also becomes one unit of its thread's time, so that
// everything that shows stacks shows steps too.
#include "import/recording/replay.h"
#include "recording/step_records.h"

#include <assert.h>

// Steps that a damaged chunk took with it are kept as blanks, so that the rest keep their numbers.
enum { MAX_BLANK_STEPS = 1 << 18, MAX_STEP_REGISTERS = 32 };

static_assert((int)RECORDED_NOT_REACHED == (int)OUTCOME_NOT_REACHED, "outcomes have one order");

struct step_reading {
    bool has_steps;
    int64_t blank_count;
    int64_t writer_sequence; // The step that wrote `writes`.
    VECTOR(struct argument) writes;
};

static frame_id find_frame(struct trace *trace, stack_id stack)
{
    return stack ? stacks_node(trace->stacks, stack).frame
                 : stacks_intern_frame(trace->stacks, (struct frame){0});
}

static void add_activity(struct trace *trace, int64_t sequence, uint32_t thread, stack_id stack)
{
    struct activity *last = trace->activities.count ? VECTOR_LAST(&trace->activities) : NULL;
    if (last && last->end_ns == sequence && last->thread == thread && last->stack == stack) {
        last->end_ns++;
        last->samples++;
        return;
    }
    VECTOR_PUSH(&trace->activities, (struct activity){sequence, sequence + 1, 1, thread, stack,
                                                      .state = STATE_RUNNING});
}

static void read_step(struct step_reading *reading, struct replay *replay,
                      const struct record_step *record)
{
    struct trace *trace = replay->trace;
    int64_t gap = replay_time(record->sequence) - (int64_t)trace->steps.count;
    if (record->sequence < 0 || gap < 0 || gap > MAX_BLANK_STEPS - reading->blank_count) {
        trace_note_damage(trace, "steps that are out of sequence were skipped", 1, -1);
        return;
    }
    uint32_t thread = replay_thread(replay, record->thread);
    stack_id stack = replay_stack(replay, record->stack);
    if (gap)
        trace_note_damage(trace, "steps are missing, and are shown as blanks", gap, -1);
    for (reading->blank_count += gap; gap; gap--)
        VECTOR_PUSH(&trace->steps, (struct step){0, thread, find_frame(trace, 0)});
    VECTOR_PUSH(&trace->steps,
                (struct step){(uint64_t)record->address, thread, find_frame(trace, stack),
                              replay_string(replay, record->instruction)});
    add_activity(trace, record->sequence, thread, stack);
}

static void attach_writes(struct step_reading *reading, struct trace *trace)
{
    if (reading->writes.count && (uint64_t)reading->writer_sequence < trace->steps.count)
        trace->steps.items[reading->writer_sequence].writes =
            trace_add_arguments(trace, reading->writes.items, reading->writes.count);
    reading->writes.count = 0;
}

// A large value is more likely an address or a pattern of bits than an amount.
static void read_register(struct step_reading *reading, struct replay *replay,
                          const struct record_register *record)
{
    struct argument write = {replay_string(replay, record->name)};
    if (record->sequence != reading->writer_sequence)
        attach_writes(reading, replay->trace);
    reading->writer_sequence = record->sequence;
    if (record->type == RECORDED_NUMBER) {
        write.type = (uint64_t)record->value > UINT32_MAX ? VALUE_ADDRESS : VALUE_INTEGER;
        write.integer = record->value;
    } else if (record->type == RECORDED_TEXT) {
        write.type = VALUE_TEXT;
        write.text = replay_string(replay, record->value);
    }
    if (reading->writes.count < MAX_STEP_REGISTERS)
        VECTOR_PUSH(&reading->writes, write);
}

static struct argument text_detail(struct replay *replay, const char *name, int64_t string)
{
    string_id text = replay_string(replay, string);
    return (struct argument){trace_intern(replay->trace, name), text ? VALUE_TEXT : VALUE_NULL,
                             .text = text};
}

static void read_trial(struct replay *replay, const struct record_trial *record)
{
    struct trace *trace = replay->trace;
    if ((uint64_t)record->outcome >= RECORDED_OUTCOME_COUNT || record->number < 0 ||
        (uint64_t)record->sequence >= trace->steps.count) {
        trace_note_damage(trace, "trials of no known step or outcome were skipped", 1, -1);
        return;
    }
    const struct argument details[] = {text_detail(replay, "fate", record->fate),
                                       {trace_intern(trace, "distance"),
                                        record->distance > 0 ? VALUE_INTEGER : VALUE_NULL,
                                        .integer = record->distance},
                                       text_detail(replay, "before", record->before),
                                       text_detail(replay, "after", record->after),
                                       text_detail(replay, "cause", record->cause)};
    VECTOR_PUSH(&trace->trials,
                (struct trial){record->number, record->sequence,
                               replay_string(replay, record->register_name),
                               (uint64_t)record->bit > INT32_MAX ? -1 : (int32_t)record->bit,
                               (uint8_t)record->outcome,
                               trace_add_arguments(trace, details, COUNT_OF(details))});
}

static void read_batch(void *state, struct replay *replay, struct batch *batch)
{
    struct step_reading *reading = state;
    reading->has_steps = true;
    if (batch->type == RECORD_STEP) {
        RECORD_EACH (struct record_step, record, batch)
            read_step(reading, replay, &record);
    } else if (batch->type == RECORD_REGISTER) {
        RECORD_EACH (struct record_register, record, batch)
            read_register(reading, replay, &record);
    } else if (batch->type == RECORD_CAMPAIGN) {
        replay->rank = NO_RANK; // Shards are one run, whatever launcher spread them.
    } else if (batch->type == RECORD_TRIAL) {
        RECORD_EACH (struct record_trial, record, batch)
            read_trial(replay, &record);
    }
}

static int compare_trials(const void *left, const void *right)
{
    return COMPARE(((const struct trial *)left)->number, ((const struct trial *)right)->number);
}

static void finish(void *state, struct replay *replay)
{
    struct step_reading *reading = state;
    struct trace *trace = replay->trace;
    attach_writes(reading, trace);
    if (!reading->has_steps)
        return;
    trace->abilities |= TRACE_HAS_STEPS;
    trace->start_ns = trace->epoch_offset_ns = 0;
    trace->end_ns = (int64_t)trace->steps.count;
    VECTOR_SORT(&trace->trials, compare_trials);
}

static void deinit(void *state)
{
    VECTOR_FREE(&((struct step_reading *)state)->writes);
}

const struct replay_part step_replay = {.first_type = RECORD_STEP,
                                        .last_type = RECORD_LAST_STEP_TYPE,
                                        .state_size = sizeof(struct step_reading),
                                        .read = read_batch,
                                        .finish = finish,
                                        .deinit = deinit};

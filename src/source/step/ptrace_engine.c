// The host engine that needs no debugger. The whole program is traced until it reaches the start;
// from then on only the one thread is.
#include "source/step/engine.h"
#include "source/step/shadow.h"
#include "target/debug/seeker.h"
#include "target/debug/stepped_thread.h"

#include <sys/personality.h>
#include <sys/prctl.h>

// The thread gets its signals only when it runs, so it takes at least this often a step of its own.
enum { MAX_SHADOW_RUN = 2048 };

struct ptrace_state {
    struct launch launch;
    struct stepped_thread thread;
    struct host_walk walk;
    struct shadow shadow;
    struct wide_state wide;
    unsigned shadow_run;
};

static void isolate_child(void *isolation)
{
    spawn_settle(isolation);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static struct error *place_breakpoints(struct stepper *stepper, const struct seeker_find *at,
                                       struct map *hooks)
{
    AUTO_VECTOR address_list wanted = {0};
    uint64_t hook = start_finder_list(stepper->finder, at->tid, &wanted);
    if (hook) {
        map_intern(hooks, &hook);
        VECTOR_PUSH(&wanted, hook);
    }
    if (!breakpoints_assign(at->breakpoints, at->tid, &wanted) && process_is_alive(at->pid))
        return error_new("cannot set a breakpoint: /proc/%d/mem may not be written", at->tid);
    return NULL;
}

static struct error *wait_for_start(struct stepper *stepper, struct seeker *seeker)
{
    SCOPED(map) hooks = SET_OF(uint64_t); // Of every process, since children inherit them.
    int64_t visits = 0;
    while (seeker_next(seeker)) {
        uint32_t hook;
        if (!seeker->found.address || map_find_number(&hooks, &seeker->found.address, &hook))
            TRY(place_breakpoints(stepper, &seeker->found, &hooks));
        else if (++visits == stepper->request->visit)
            return NULL;
    }
    stepper->end = seeker->end;
    if (!stepper->end.has_ended && !stepper->pulse->order)
        stepper->end = pulse_wait_for_end(stepper->pulse, stepper->pid);
    return engine_fail_to_reach(stepper, start_finder_explain(stepper->finder, visits));
}

static struct error *reach(struct stepper *stepper)
{
    struct ptrace_state *state = stepper->state;
    char *variable = stepper->isolation ? stepper->isolation->variable : NULL;
    struct launch_plan plan = {
        stepper->request->command, &(variable_list){&variable, variable != NULL},
        .signal_mask = stepper->signal_mask, .prepare = stepper->isolation ? isolate_child : NULL,
        .context = (void *)stepper->isolation};
    TRY(launch_init(&state->launch, &plan));
    SCOPED(seeker) seeker = {0};
    TRY(seeker_init(&seeker, stepper->pulse, &state->launch));
    stepper->pid = state->launch.pid;
    TRY(wait_for_start(stepper, &seeker));
    pid_t tid = seeker.found.tid;
    seeker_hand_over(&seeker);
    stepper->end = seeker.end;
    stepped_thread_init(&state->thread, stepper->pulse, stepper->pid, tid);
    host_walk_init(&state->walk, stepper, tid, &state->thread.state.registers);
    return NULL;
}

static void read_writes(struct ptrace_state *state, struct executed *executed)
{
    const struct cpu_state *now = &state->thread.state;
    bool has_wide = false;
    for (size_t i = 0; i < executed->instruction->write_count; i++) {
        const struct register_use *use = &executed->instruction->writes[i];
        struct register_value *value = &executed->values[i];
        if (use->bank == BANK_GENERAL)
            *value = register_value_extract(use, now->registers.values[use->number]);
        if (use->bank == BANK_FLAGS)
            *value = register_value_extract(use, now->flags);
        if (use->bank != BANK_VECTOR && use->bank != BANK_PREDICATE)
            continue;
        has_wide = has_wide || wide_state_read(state->thread.tid, &state->wide);
        for (unsigned byte = 0; byte < use->size; byte++) {
            const uint8_t *found = wide_state_byte(&state->wide, use->bank == BANK_PREDICATE,
                                                   use->number, byte, false);
            value->bytes[byte] = found ? *found : 0;
        }
    }
}

// A repeated string instruction traps after each element, but is one instruction.
static enum step_result execute_in_thread(struct stepped_thread *thread,
                                          const struct executed *executed)
{
    const struct instruction *instruction = executed->instruction;
    const uint64_t *address = &thread->state.registers.values[REGISTER_PROGRAM_COUNTER];
    enum step_result result;
    do
        result = stepped_thread_step(thread, instruction->flow == FLOW_SYSTEM_CALL);
    while (result == STEP_DONE && instruction->flow == FLOW_REPEAT &&
           *address == executed->address &&
           !stepped_thread_run_to(thread, executed->address + instruction->length, 1, &result));
    if (result == STEP_DONE && instruction->pushes_flags)
        cpu_state_hide_pushed_trap(thread->tid, &thread->state);
    return result;
}

static void note_result(struct stepper *stepper, enum step_result result)
{
    static const enum step_ending endings[] = {[STEP_GONE] = ENDING_THREAD_ENDED,
                                               [STEP_REPLACED] = ENDING_REPLACED,
                                               [STEP_ESCAPED] = ENDING_LOST,
                                               [STEP_INTERRUPTED] = ENDING_INTERRUPTED};
    struct ptrace_state *state = stepper->state;
    stepper->ending = endings[result];
    host_walk_jump(&state->walk, state->thread.state.registers.values[REGISTER_PROGRAM_COUNTER]);
}

static struct error *step(struct stepper *stepper, struct executed *executed)
{
    struct ptrace_state *state = stepper->state;
    struct stepped_thread *thread = &state->thread;
    const uint64_t *values = thread->state.registers.values;
    if (state->walk.needs_unwinding)
        host_walk_unwind(&state->walk, &thread->state.registers);
    struct host_code *code = host_walk_prepare(&state->walk, executed);
    enum step_result result = STEP_DONE;
    if (++state->shadow_run < MAX_SHADOW_RUN &&
        shadow_execute(&state->shadow, code, &thread->state)) {
        thread->is_changed = true;
    } else {
        state->shadow_run = 0;
        result = execute_in_thread(thread, executed);
    }
    executed->had_effect = result == STEP_DONE;
    if (executed->had_effect) {
        read_writes(state, executed);
        host_walk_advance(&state->walk, executed, values[REGISTER_PROGRAM_COUNTER],
                          values[REGISTER_STACK_POINTER]);
        return NULL;
    }
    if (result == STEP_DIVERTED || result == STEP_INTERRUPTED || result == STEP_ESCAPED)
        executed->instruction = NULL;
    note_result(stepper, result);
    return NULL;
}

static struct error *leap(struct stepper *stepper, uint64_t address, int64_t visits,
                          bool *has_leapt)
{
    struct stepped_thread *thread = &((struct ptrace_state *)stepper->state)->thread;
    enum step_result result = STEP_DONE;
    pinning_deinit(&thread->pinning); // Its system calls go unseen meanwhile.
    *has_leapt = stepped_thread_run_to(thread, address, visits, &result);
    if (result == STEP_DONE)
        pinning_init(&thread->pinning, thread->tid);
    note_result(stepper, result);
    return NULL;
}

static struct error *write_register(struct stepper *stepper, const struct register_use *use,
                                    const struct register_value *value)
{
    struct ptrace_state *state = stepper->state;
    if (use->bank == BANK_GENERAL) {
        uint64_t *whole = &state->thread.state.registers.values[use->number];
        *whole = register_value_insert(use, *whole, value);
        state->thread.is_changed = true;
        return NULL;
    }
    bool is_written = wide_state_read(state->thread.tid, &state->wide);
    for (unsigned byte = 0; is_written && byte < use->size; byte++) {
        uint8_t *place = wide_state_byte(&state->wide, false, use->number, byte, true);
        if (place)
            *place = value->bytes[byte];
        is_written = place;
    }
    if (!is_written || !wide_state_write(state->thread.tid, &state->wide))
        return error_system("cannot change %s", use->name);
    return NULL;
}

static struct error *release(struct stepper *stepper)
{
    struct ptrace_state *state = stepper->state;
    stepped_thread_deinit(&state->thread);
    if (state->thread.end.has_ended)
        stepper->end = state->thread.end;
    if (stepper->pid && !stepper->end.has_ended)
        stepper->end = pulse_wait_for_end(stepper->pulse, stepper->pid);
    return NULL;
}

static void close_engine(struct stepper *stepper)
{
    struct ptrace_state *state = stepper->state;
    stepped_thread_deinit(&state->thread);
    if (stepper->isolation && stepper->pid)
        spawn_kill_group(stepper->pid);
    launch_deinit(&state->launch);
    host_walk_deinit(&state->walk);
    shadow_deinit(&state->shadow);
    wide_state_deinit(&state->wide);
}

const struct step_engine ptrace_engine = {
    "ptrace",    sizeof(struct ptrace_state), reach, step, leap, write_register, release,
    close_engine};

// The host engine that works through gdb. The debugger runs and steps the program and reads its
// registers; finding, decoding and naming code are shared with the ptrace engine.
#include "base/text.h"
#include "source/step/debugger.h"
#include "source/step/engine.h"
#include "source/step/host_walk.h"

#include <inttypes.h>
#include <sys/syscall.h>

struct gdb_state {
    struct debugger debugger;
    struct host_walk walk;
    uint64_t thread; // The debugger's number for it.
};

static struct debugger *debugger_of(const struct stepper *stepper)
{
    return &((struct gdb_state *)stepper->state)->debugger;
}

static uint64_t stop_address(const struct debugger *debugger)
{
    return mi_number(mi_find(&debugger->stop.results, "frame"), "addr");
}

static struct error *read_whole(struct debugger *debugger, const struct register_use *use,
                                uint64_t *value)
{
    AUTO_FREE char *expression =
        memory_format("(unsigned%s)$%s", use->bank == BANK_FLAGS ? "" : " long",
                      instruction_whole_register_name(use));
    return debugger_evaluate(debugger, expression, value, 1);
}

static struct error *read_general(struct debugger *debugger, unsigned number, uint64_t *value)
{
    return read_whole(debugger, &(struct register_use){.number = (uint8_t)number}, value);
}

static struct error *read_registers(struct debugger *debugger, struct registers *registers)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value;
        TRY(read_general(debugger, number, &value));
        registers_set(registers, number, value);
    }
    return NULL;
}

// A vector register's name gives its width.
static size_t count_words(const struct register_use *use)
{
    return use->name[0] == 'z' ? 8 : use->name[0] == 'y' ? 4 : 2;
}

static struct error *read_vector(struct debugger *debugger, const struct register_use *use,
                                 uint64_t *words)
{
    AUTO_FREE char *expression = memory_format("$%s.v%zu_int64", use->name, count_words(use));
    return debugger_evaluate(debugger, expression, words, count_words(use));
}

static struct error *read_value(struct debugger *debugger, const struct register_use *use,
                                struct register_value *value)
{
    uint64_t words[REGISTER_MAX_BYTES / sizeof(uint64_t)] = {0};
    if (use->bank == BANK_VECTOR)
        TRY(read_vector(debugger, use, words));
    else if (use->bank != BANK_OPAQUE)
        TRY(read_whole(debugger, use, words));
    memcpy(value->bytes, (const uint8_t *)words + use->first_byte, use->size);
    return NULL;
}

// Keeps the debugger's breakpoints on the starts that are loaded now.
static struct error *place_breakpoints(struct stepper *stepper, address_list *placed)
{
    struct debugger *debugger = debugger_of(stepper);
    AUTO_VECTOR address_list wanted = {0};
    uint64_t hook = start_finder_list(stepper->finder, stepper->pid, &wanted);
    TRY(debugger_ask(debugger, "-gdb-set stop-on-solib-events %d", hook != 0));
    if (wanted.count == placed->count &&
        (!wanted.count || !memcmp(wanted.items, placed->items, wanted.count * sizeof(uint64_t))))
        return NULL;
    TRY(debugger_ask(debugger, "-break-delete"));
    placed->count = 0;
    VECTOR_EACH (address, &wanted) {
        TRY(debugger_ask(debugger, "-break-insert *%#" PRIx64, *address));
        VECTOR_PUSH(placed, *address);
    }
    return NULL;
}

static struct error *wait_for_start(struct stepper *stepper)
{
    struct debugger *debugger = debugger_of(stepper);
    AUTO_VECTOR address_list placed = {0};
    int64_t visits = 0;
    while (!stepper->end.has_ended && !stepper->pulse->order) {
        if (!debugger_stopped_for(debugger, "breakpoint-hit"))
            TRY(place_breakpoints(stepper, &placed));
        else if (++visits == stepper->request->visit)
            return NULL;
        TRY(debugger_continue(debugger));
    }
    return engine_fail_to_reach(stepper, start_finder_explain(stepper->finder, visits));
}

// The debugger calls a thread "Thread 0x7ffff7d85740 (LWP 41)", "LWP 41" or "process 41".
static struct error *find_tid(struct gdb_state *state, pid_t *tid)
{
    TRY(debugger_ask(&state->debugger, "-thread-info %" PRIu64, state->thread));
    const struct mi_value *threads = mi_find(&state->debugger.reply.results, "threads");
    const char *name = mi_text(threads ? threads->first : NULL, "target-id");
    const char *space = strrchr(name, ' ');
    *tid = space ? (pid_t)strtol(space, NULL, 10) : 0;
    return *tid > 0 ? NULL : error_new("%s did not say which thread stopped", state->debugger.name);
}

static struct error *reach(struct stepper *stepper)
{
    struct gdb_state *state = stepper->state;
    struct debugger *debugger = &state->debugger;
    TRY(debugger_init(debugger, stepper, "gdb"));
    TRY(debugger_ask(debugger,
                     "-interpreter-exec console \"handle all SIGINT nostop noprint pass\""));
    TRY(debugger_ask(debugger, "-gdb-set language c"));
    TRY(debugger_run(debugger, "-interpreter-exec console starti", false));
    if (!stepper->pid)
        return error_new("%s did not start the program on this machine", debugger->name);
    TRY(wait_for_start(stepper));
    TRY(debugger_ask(debugger, "-break-delete"));
    TRY(debugger_ask(debugger, "-gdb-set stop-on-solib-events 0"));
    state->thread = mi_number(&debugger->stop.results, "thread-id");
    pid_t tid = 0;
    struct registers registers = {0};
    TRY(find_tid(state, &tid));
    TRY(read_registers(debugger, &registers));
    host_walk_init(&state->walk, stepper, tid, &registers);
    return NULL;
}

static void note_departure(struct gdb_state *state)
{
    struct stepper *stepper = state->debugger.stepper;
    if (stepper->end.has_ended)
        stepper->ending = ENDING_THREAD_ENDED;
    else if (mi_number(&state->debugger.stop.results, "thread-id") != state->thread ||
             debugger_stopped_for(&state->debugger, "signal-received"))
        stepper->ending = ENDING_LOST;
}

static struct error *run_to(struct gdb_state *state, uint64_t address, int64_t arrivals)
{
    struct debugger *debugger = &state->debugger;
    TRY(debugger_ask(debugger, "-break-insert -p %" PRIu64 " *%#" PRIx64, state->thread, address));
    while (arrivals-- && !debugger->stepper->ending && !debugger->stepper->pulse->order) {
        do
            TRY(debugger_continue(debugger));
        while (debugger_holds_own_trap(debugger));
        note_departure(state);
    }
    return debugger_ask(debugger, "-break-delete");
}

// The debugger does not come back from a step that ends or replaces the thread.
static struct error *foresee_ending(struct gdb_state *state)
{
    uint64_t call;
    TRY(read_general(&state->debugger, 0, &call));
    if (call == SYS_exit || call == SYS_exit_group)
        state->debugger.stepper->ending = ENDING_THREAD_ENDED;
    if (call == SYS_execve || call == SYS_execveat)
        state->debugger.stepper->ending = ENDING_REPLACED;
    return NULL;
}

// The debugger takes the program's own SIGTRAP for the end of a step. One that was waiting ends the
// step before its instruction has run.
static struct error *step_past_own_traps(struct gdb_state *state, const struct executed *executed)
{
    struct debugger *debugger = &state->debugger;
    for (bool has_moved = false; !has_moved && !debugger->stepper->ending;) {
        TRY(debugger_run(debugger, "-exec-step-instruction", false));
        if (!debugger_holds_own_trap(debugger))
            note_departure(state);
        has_moved = stop_address(debugger) != executed->address;
        bool may_have_trapped = !has_moved || executed->instruction->flow == FLOW_SYSTEM_CALL ||
                                text_starts_with(executed->instruction->text, "int");
        uint64_t code = TRAP_TRACE;
        if (may_have_trapped && !debugger->stepper->ending)
            TRY(debugger_evaluate(debugger, "$_siginfo.si_code", &code, 1));
        if ((int64_t)code > 0 && code != SI_KERNEL)
            return NULL;
        debugger->owes_trap = true;
        TRY(run_to(state, stop_address(debugger), 1));
    }
    return NULL;
}

static struct error *execute(struct gdb_state *state, const struct executed *executed)
{
    const struct instruction *instruction = executed->instruction;
    struct debugger *debugger = &state->debugger;
    if (instruction->flow == FLOW_SYSTEM_CALL)
        TRY(foresee_ending(state));
    if (debugger->stepper->ending)
        return NULL;
    // A step would stop after one element, or leave the trap flag among those pushed.
    if (instruction->flow == FLOW_REPEAT || instruction->pushes_flags)
        return run_to(state, executed->address + instruction->length, 1);
    return step_past_own_traps(state, executed);
}

static struct error *step(struct stepper *stepper, struct executed *executed)
{
    struct gdb_state *state = stepper->state;
    struct debugger *debugger = &state->debugger;
    struct registers registers = {0};
    if (state->walk.needs_unwinding) {
        TRY(read_registers(debugger, &registers));
        host_walk_unwind(&state->walk, &registers);
    }
    const struct instruction *instruction = &host_walk_prepare(&state->walk, executed)->instruction;
    TRY(execute(state, executed));
    if (stepper->ending)
        return NULL;
    for (size_t i = 0; i < instruction->write_count; i++)
        TRY(read_value(debugger, &instruction->writes[i], &executed->values[i]));
    uint64_t stack_pointer = 0;
    if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_BRANCH)
        TRY(read_general(debugger, REGISTER_STACK_POINTER, &stack_pointer));
    executed->had_effect = true;
    host_walk_advance(&state->walk, executed, stop_address(debugger), stack_pointer);
    return NULL;
}

static struct error *leap(struct stepper *stepper, uint64_t address, int64_t visits,
                          bool *has_leapt)
{
    struct gdb_state *state = stepper->state;
    *has_leapt = true;
    TRY(run_to(state, address, visits - (stepper->address == address)));
    host_walk_jump(&state->walk, stop_address(&state->debugger));
    return NULL;
}

static struct error *write_register(struct stepper *stepper, const struct register_use *use,
                                    const struct register_value *value)
{
    struct debugger *debugger = debugger_of(stepper);
    uint64_t words[REGISTER_MAX_BYTES / sizeof(uint64_t)];
    if (use->bank == BANK_GENERAL) {
        TRY(read_whole(debugger, use, words));
        return debugger_ask(debugger, "-data-evaluate-expression $%s=%#" PRIx64,
                            instruction_whole_register_name(use),
                            register_value_insert(use, words[0], value));
    }
    TRY(read_vector(debugger, use, words));
    memcpy(words, value->bytes, use->size);
    for (size_t i = 0; i < count_words(use); i++)
        TRY(debugger_ask(debugger, "-data-evaluate-expression $%s.v%zu_int64[%zu]=%#" PRIx64,
                         use->name, count_words(use), i, words[i]));
    return NULL;
}

static struct error *release(struct stepper *stepper)
{
    return debugger_release(debugger_of(stepper));
}

static void close_engine(struct stepper *stepper)
{
    struct gdb_state *state = stepper->state;
    debugger_deinit(&state->debugger);
    host_walk_deinit(&state->walk);
}

const struct step_engine gdb_engine = {"gdb", sizeof(struct gdb_state), reach,   step,
                                       leap,  write_register,           release, close_engine};

#include "source/step/host_walk.h"

#include "capture/thread_stack.h"

enum { SLOT_BYTES = sizeof(uint64_t) };

static void reload_mappings(struct host_walk *walk)
{
    struct stepper *stepper = walk->stepper;
    address_space_reload(&walk->space, &stepper->finder->modules, walk->tid);
    if (stepper->capture)
        address_space_reload(&stepper->thread->process->space, &stepper->capture->modules,
                             walk->tid);
}

static uint64_t find_mapping_end(pid_t tid, uint64_t address)
{
    SCOPED(mapping_list) list = {0};
    mapping_list_init(&list, tid);
    VECTOR_EACH (mapping, &list.mappings)
        if (address >= mapping->start && address < mapping->end)
            return mapping->end;
    return UINT64_MAX;
}

void host_walk_init(struct host_walk *walk, struct stepper *stepper, pid_t tid,
                    const struct registers *registers)
{
    *walk =
        (struct host_walk){stepper, tid, .code = MAP_OF(uint64_t, struct host_code), .epoch = 1};
    stepper->address = registers->values[REGISTER_PROGRAM_COUNTER];
    if (stepper->capture)
        stepper->thread = census_thread(&stepper->capture->census, process_of_thread(tid), tid);
    reload_mappings(walk);
    if (!stepper->capture)
        return;
    host_walk_unwind(walk, registers);
    walk->first_slot = registers->values[REGISTER_STACK_POINTER];
    if (!stepper->request->function && walk->callers.count)
        walk->first_slot = VECTOR_LAST(&walk->callers)->slot;
    walk->stack_end = find_mapping_end(tid, walk->first_slot);
}

void host_walk_deinit(struct host_walk *walk)
{
    address_space_deinit(&walk->space);
    map_deinit(&walk->code);
    VECTOR_FREE(&walk->callers);
}

static int64_t stack_of_callers(const struct host_walk *walk)
{
    return walk->callers.count ? VECTOR_LAST(&walk->callers)->stack : 0;
}

// `address` lies within the call instruction.
static void push_caller(struct host_walk *walk, uint64_t address, uint64_t slot)
{
    struct capture *capture = walk->stepper->capture;
    int64_t location = capture_native_location(capture, walk->stepper->thread, address);
    VECTOR_PUSH(&walk->callers, (struct walk_caller){
                                    slot, capture_push(capture, stack_of_callers(walk), location)});
}

void host_walk_unwind(struct host_walk *walk, const struct registers *registers)
{
    struct capture *capture = walk->stepper->capture;
    thread_stack_record(capture, walk->stepper->thread,
                        &(struct thread_snapshot){*registers, .is_still = true});
    walk->callers.count = 0;
    walk->needs_unwinding = false;
    for (size_t i = capture->frames.count; i-- > 1;)
        push_caller(walk, capture->frames.items[i].address,
                    capture->frames.items[i].stack_pointer - SLOT_BYTES);
}

// Decodes the instruction, unless its bytes are still the same.
static void refresh_code(struct host_walk *walk, uint64_t address, struct host_code *code)
{
    struct stepper *stepper = walk->stepper;
    uint8_t bytes[INSTRUCTION_MAX_BYTES] = {0};
    size_t size = process_read_memory(walk->tid, address, bytes, sizeof bytes);
    bool is_known = code->checked_epoch;
    code->checked_epoch = walk->epoch;
    if (code->instruction.length && !memcmp(bytes, code->bytes, code->instruction.length))
        return;
    if ((is_known && code->is_from_file) || !address_space_find(&walk->space, address))
        reload_mappings(walk);
    const struct code_region *region = address_space_find(&walk->space, address);
    *code = (struct host_code){.is_from_file = region && region->module->is_readable,
                               .checked_epoch = walk->epoch};
    code->offset = region && code->is_from_file ? address - region->bias : address % PAGE_BYTES;
    memcpy(code->bytes, bytes, sizeof bytes);
    instruction_decode(&code->instruction, bytes, size, address);
    if (stepper->capture)
        code->location = capture_native_location(stepper->capture, stepper->thread, address);
}

struct host_code *host_walk_prepare(struct host_walk *walk, struct executed *executed)
{
    struct stepper *stepper = walk->stepper;
    struct host_code *code = map_ensure(&walk->code, &stepper->address);
    if (code->checked_epoch != walk->epoch || !code->is_from_file)
        refresh_code(walk, stepper->address, code);
    executed->instruction = &code->instruction;
    executed->address = stepper->address;
    executed->offset = code->offset;
    if (stepper->capture)
        executed->stack = capture_push(stepper->capture, stack_of_callers(walk), code->location);
    return code;
}

// After a return, or a jump that may be `longjmp` or an exception's landing.
static void leave_frames(struct host_walk *walk, bool is_return, uint64_t stack_pointer)
{
    uint64_t slot = walk->callers.count ? VECTOR_LAST(&walk->callers)->slot : UINT64_MAX;
    if (is_return && stack_pointer == slot + SLOT_BYTES)
        walk->callers.count--;
    else if (is_return || stack_pointer > slot)
        walk->needs_unwinding = true;
    if (stack_pointer > walk->first_slot && stack_pointer <= walk->stack_end)
        walk->stepper->ending = ENDING_RETURNED;
}

void host_walk_advance(struct host_walk *walk, const struct executed *executed, uint64_t address,
                       uint64_t stack_pointer)
{
    const struct instruction *instruction = executed->instruction;
    uint64_t next = executed->address + instruction->length;
    walk->stepper->address = address;
    walk->epoch += instruction->flow == FLOW_SYSTEM_CALL;
    if (!walk->stepper->capture)
        return;
    if (instruction->flow == FLOW_CALL)
        push_caller(walk, next - 1, stack_pointer);
    else if (instruction->flow == FLOW_RETURN || instruction->flow == FLOW_JUMP)
        leave_frames(walk, instruction->flow == FLOW_RETURN, stack_pointer);
    else if (instruction->flow == FLOW_SYSTEM_CALL && address != next)
        host_walk_jump(walk, address);
}

void host_walk_jump(struct host_walk *walk, uint64_t address)
{
    walk->stepper->address = address;
    walk->needs_unwinding = walk->stepper->capture;
    walk->epoch++;
}

#include "source/step/shadow.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SHADOW_BYTES = 4 << 20, RETURN_OPCODE = 0xc3 };

enum { CARRY = 0x1, PARITY = 0x4, ADJUST = 0x10, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };
static const uint64_t ARITHMETIC_FLAGS = CARRY | PARITY | ADJUST | ZERO | SIGN | OVERFLOW;

// Calls `code` with these flags, and with every general register but the stack pointer taken from
// `values`, which is in DWARF's order. Stores the registers back, and returns the new flags.
uint64_t shadow_call(uint64_t *values, const uint8_t *code, uint64_t flags);

// clang-format off
#define EACH_REGISTER(ACTION) \
    ACTION(0, rax) ACTION(1, rdx) ACTION(2, rcx) ACTION(3, rbx) ACTION(4, rsi) ACTION(6, rbp) \
    ACTION(8, r8) ACTION(9, r9) ACTION(10, r10) ACTION(11, r11) ACTION(12, r12) \
    ACTION(13, r13) ACTION(14, r14) ACTION(15, r15)
#define LOAD(number, name) "mov 8*" #number "(%rdi), %" #name "\n"
#define STORE(number, name) "mov %" #name ", 8*" #number "(%rdi)\n"

__asm__(".pushsection .text\n"
        ".type shadow_call, @function\n"
        "shadow_call:\n"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "push %rdi; push %rsi\n"
        "push %rdx; popfq\n"
        EACH_REGISTER(LOAD) LOAD(5, rdi)
        "call *(%rsp)\n"
        "mov %rdi, (%rsp); mov 8(%rsp), %rdi\n"
        EACH_REGISTER(STORE)
        "popq 8*5(%rdi); pop %rdi\n"
        "pushfq; pop %rax\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "ret\n"
        ".size shadow_call, . - shadow_call\n"
        ".popsection");
// clang-format on

// Two views, so that no page is both writable and executable. A system may refuse even this.
static void map_memory(struct shadow *shadow)
{
    shadow->has_tried_mapping = true;
    AUTO_CLOSE int file = memfd_create("lanewise-shadow", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, SHADOW_BYTES))
        return;
    void *writable = mmap(NULL, SHADOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    void *executable = mmap(NULL, SHADOW_BYTES, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    shadow->writable = writable == MAP_FAILED ? NULL : writable;
    shadow->executable = executable == MAP_FAILED ? NULL : executable;
}

void shadow_deinit(struct shadow *shadow)
{
    if (shadow->writable)
        munmap(shadow->writable, SHADOW_BYTES);
    if (shadow->executable)
        munmap((void *)shadow->executable, SHADOW_BYTES);
    *shadow = (struct shadow){0};
}

static const uint8_t *copy_instruction(struct shadow *shadow, const struct host_code *code)
{
    size_t length = code->instruction.length;
    if (!shadow->has_tried_mapping)
        map_memory(shadow);
    if (!shadow->writable || !shadow->executable || shadow->used + length >= SHADOW_BYTES)
        return NULL;
    const uint8_t *copy = shadow->executable + shadow->used;
    memcpy(shadow->writable + shadow->used, code->bytes, length);
    shadow->used += length;
    shadow->writable[shadow->used++] = RETURN_OPCODE;
    return copy;
}

// The upper three bits choose a test, and the lowest negates it.
static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool tests[] = {
        flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
        flags & SIGN,     flags & PARITY, is_less,      is_less || (flags & ZERO)};
    return condition == CONDITION_ALWAYS || tests[condition >> 1] != (condition & 1);
}

bool shadow_execute(struct shadow *shadow, struct host_code *code, struct cpu_state *state)
{
    const struct instruction *instruction = &code->instruction;
    uint64_t *values = state->registers.values;
    if (!code->is_from_file)
        return false;
    if (instruction->is_pure && !code->local_copy)
        code->local_copy = copy_instruction(shadow, code);
    if (code->local_copy) {
        uint64_t flags = shadow_call(values, code->local_copy, state->flags & ARITHMETIC_FLAGS);
        state->flags = (state->flags & ~ARITHMETIC_FLAGS) | (flags & ARITHMETIC_FLAGS);
    } else if (!instruction->does_nothing && instruction->flow != FLOW_BRANCH) {
        return false;
    }
    if (instruction->flow == FLOW_BRANCH && condition_holds(instruction->condition, state->flags))
        values[REGISTER_PROGRAM_COUNTER] = instruction->target;
    else
        values[REGISTER_PROGRAM_COUNTER] += instruction->length;
    return true;
}

// bpf_code.h: appending BPF instructions, for the files that write programs.
#pragma once
#include "source/probe/bpf_program.h"

#include <stddef.h>
#include <sys/user.h>

// R0 is a call's result and R1 to R5 its arguments; the named ones outlast calls.
enum { R0, R1, R2, R3, R4, R5, CONTEXT, HIT, COOKIE, ADDRESS, FRAME };

// Places in the program's own stack frame. `bpf_program_begin` fills the last two.
enum { SCRATCH_AT = -8, TID_AT = -16, TIME_AT = -24 };

#define SAVED(name) offsetof(struct user_regs_struct, name) // The kernel's pt_regs starts alike.

// Jumps that go forward to one place.
typedef VECTOR(size_t) jump_list;

static inline void emit(bpf_instruction_list *out, int code, int target, int source, int offset,
                        int32_t number)
{
    VECTOR_PUSH(out, (struct bpf_insn){(uint8_t)code, (unsigned)target & 0xfu,
                                       (unsigned)source & 0xfu, (int16_t)offset, number});
}

static inline void apply_number(bpf_instruction_list *out, int operation, int target,
                                int32_t number)
{
    emit(out, BPF_ALU64 | operation | BPF_K, target, 0, 0, number);
}

static inline void apply_register(bpf_instruction_list *out, int operation, int target, int source)
{
    emit(out, BPF_ALU64 | operation | BPF_X, target, source, 0, 0);
}

// `meaning` is 0 for a plain number.
static inline void set_wide(bpf_instruction_list *out, int target, int meaning, uint64_t number)
{
    // NOLINTNEXTLINE(misc-redundant-expression): two of the three are 0.
    emit(out, BPF_LD | BPF_DW | BPF_IMM, target, meaning, 0, (int32_t)number);
    emit(out, 0, 0, 0, 0, (int32_t)(number >> 32));
}

static inline void point(bpf_instruction_list *out, int target, int base, int32_t offset)
{
    apply_register(out, BPF_MOV, target, base);
    apply_number(out, BPF_ADD, target, offset);
}

static inline void load(bpf_instruction_list *out, int size, int target, int base, int offset)
{
    emit(out, BPF_LDX | BPF_MEM | size, target, base, offset, 0);
}

static inline void store(bpf_instruction_list *out, int size, int base, int offset, int source)
{
    emit(out, BPF_STX | BPF_MEM | size, base, source, offset, 0);
}

static inline void call(bpf_instruction_list *out, enum bpf_func_id function)
{
    emit(out, BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)function);
}

static inline void jump_if(bpf_instruction_list *out, jump_list *jumps, int test, int source,
                           int32_t number)
{
    VECTOR_PUSH(jumps, out->count);
    emit(out, BPF_JMP | test | BPF_K, source, 0, 0, number);
}

static inline void jump_if_registers(bpf_instruction_list *out, jump_list *jumps, int test,
                                     int left, int right)
{
    VECTOR_PUSH(jumps, out->count);
    emit(out, BPF_JMP | test | BPF_X, left, right, 0, 0);
}

// Makes the jumps go to what comes next, and frees their list.
static inline void land(bpf_instruction_list *out, jump_list *jumps)
{
    VECTOR_EACH (jump, jumps)
        out->items[*jump].off = (int16_t)(out->count - *jump - 1);
    VECTOR_FREE(jumps);
}

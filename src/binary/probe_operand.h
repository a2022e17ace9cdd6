// probe_operand.h: where one argument of a static probe is, from its form in the probe's note.
//
// A form is a size in bytes, negative if signed, then an operand as the assembler writes it:
// `-4@%esi`, `8@-96(%rbp,%rax,8)`, `-8@$4096`, `8f@%xmm0`, `4@52+Statistics(%rip)`.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PROBE_MAX_OPERANDS = 12, NO_REGISTER = 0xff };

enum operand_kind {
    OPERAND_UNKNOWN,  // A form that is not understood, which loses this argument only.
    OPERAND_CONSTANT, // In `offset`.
    OPERAND_REGISTER, // `base`, from bit `shift` up.
    OPERAND_VECTOR,   // The low bytes of vector register `base`.
    OPERAND_MEMORY, // At base + index * scale + offset. The program counter is the probe's address.
};

struct probe_operand {
    int64_t offset;
    uint8_t kind; // enum operand_kind
    uint8_t size; // 1, 2, 4 or 8.
    bool is_signed, is_real;
    uint8_t base, index; // DWARF numbers, or NO_REGISTER.
    uint8_t scale, shift;
};

struct operand_symbols {
    uint64_t probe_address;
    // Returns false unless exactly one address has that name.
    bool (*find)(void *context, const char *name, uint64_t *address);
    void *context;
};

// Parses a note's list of forms. Returns how many there are, at most PROBE_MAX_OPERANDS.
size_t probe_operands_parse(const char *forms, const struct operand_symbols *symbols,
                            struct probe_operand operands[PROBE_MAX_OPERANDS]);

// Keeps the low `size` bytes, and extends their sign if asked.
static inline uint64_t operand_extend(uint64_t bits, unsigned size, bool is_signed)
{
    unsigned spare = 64 - 8 * size;
    return is_signed ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits << spare >> spare;
}

#include "base/machine.h"

#include <asm/perf_regs.h>
#include <sys/user.h>

enum { ALL_REGISTERS = (1 << REGISTER_COUNT) - 1 };

struct registers registers_from_ptrace(const struct user_regs_struct *saved)
{
    return (struct registers){{saved->rax, saved->rdx, saved->rcx, saved->rbx, saved->rsi,
                               saved->rdi, saved->rbp, saved->rsp, saved->r8, saved->r9, saved->r10,
                               saved->r11, saved->r12, saved->r13, saved->r14, saved->r15,
                               saved->rip},
                              ALL_REGISTERS};
}

uint64_t registers_perf_mask(void)
{
    return ((UINT64_C(2) << PERF_REG_X86_IP) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8;
}

struct registers registers_from_perf(const uint64_t values[REGISTER_COUNT])
{
    // perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15.
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    struct registers registers = {.known = ALL_REGISTERS};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers.values[numbers[i]] = values[i];
    return registers;
}

#include "binary/probe_operand.h"

#include "base/machine.h"
#include "base/memory.h"
#include "check.h"

#include <string.h>

enum { PROBE_ADDRESS = 0x1000, TABLE_ADDRESS = 0x5000, RAX = 0, RBX = 3, RSI = 4, RBP = 6 };

static bool find_table(void *context, const char *name, uint64_t *address)
{
    *address = TABLE_ADDRESS;
    return !strcmp(name, "table.0");
}

static size_t parse(const char *forms, struct probe_operand operands[PROBE_MAX_OPERANDS])
{
    return probe_operands_parse(forms, &(struct operand_symbols){PROBE_ADDRESS, find_table},
                                operands);
}

static void each_form_gives_its_place_size_and_sign(void **state)
{
    enum { NONE = NO_REGISTER, RIP = REGISTER_PROGRAM_COUNTER };
    static const struct {
        const char *form;
        struct probe_operand wanted;
    } cases[] = {
        {"-4@%esi", {0, OPERAND_REGISTER, 4, true, false, RSI, NONE}},
        {"8@%r12d", {0, OPERAND_REGISTER, 4, false, false, 12, NONE}},
        {"1@%bh", {0, OPERAND_REGISTER, 1, false, false, RBX, NONE, 0, 8}},
        {"%rax", {0, OPERAND_REGISTER, 8, true, false, RAX, NONE}},
        {"4f@%xmm15", {0, OPERAND_VECTOR, 4, false, true, 15, NONE}},
        {"-8@$-4096", {-4096, OPERAND_CONSTANT, 8, true, false, NONE, NONE}},
        {"8@(%rbp)", {0, OPERAND_MEMORY, 8, false, false, RBP, NONE}},
        {"8@-96(%rbp,%rax,8)", {-96, OPERAND_MEMORY, 8, false, false, RBP, RAX, 8}},
        {"2@(%rbp, %rax)", {0, OPERAND_MEMORY, 2, false, false, RBP, RAX, 1}},
        {"4@table.0(,%rax,4)", {TABLE_ADDRESS, OPERAND_MEMORY, 4, false, false, NONE, RAX, 4}},
        {"8@52+table.0(%rip)",
         {TABLE_ADDRESS + 52 - PROBE_ADDRESS, OPERAND_MEMORY, 8, false, false, RIP, NONE}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct probe_operand found[PROBE_MAX_OPERANDS];
        assert_int_equal(parse(cases[i].form, found), 1);
        assert_memory_equal(found, &cases[i].wanted, sizeof *found);
    }
}

static void an_unknown_form_loses_that_argument_only(void **state)
{
    static const char *const forms[] = {"8@%fs:40",
                                        "4@DWORD PTR [rbp-4]",
                                        "16@%rax",
                                        "8@missing(%rip)",
                                        "8@8(%rip)",
                                        "8@(%eax)",
                                        "8@(%rax,%rbx,3)",
                                        "8@%xmm16",
                                        "8@",
                                        "8@$"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct probe_operand found[PROBE_MAX_OPERANDS];
        AUTO_FREE char *three = memory_format("4@$1 %s -2@%%si", forms[i]);
        assert_int_equal(parse(three, found), 3);
        assert_int_equal(found[0].kind, OPERAND_CONSTANT);
        assert_int_equal(found[1].kind, OPERAND_UNKNOWN);
        assert_int_equal(found[2].kind, OPERAND_REGISTER);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_place_size_and_sign),
        cmocka_unit_test(an_unknown_form_loses_that_argument_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

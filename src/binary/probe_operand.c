#include "binary/probe_operand.h"

#include "base/machine.h"
#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { FORM_BYTES = 512, VECTOR_REGISTER_COUNT = 16 };

// By DWARF number; each is named as 8, 4, 2 and 1 bytes, then as its second byte.
static const char *const register_names[REGISTER_COUNT][5] = {
    {"rax", "eax", "ax", "al", "ah"},
    {"rdx", "edx", "dx", "dl", "dh"},
    {"rcx", "ecx", "cx", "cl", "ch"},
    {"rbx", "ebx", "bx", "bl", "bh"},
    {"rsi", "esi", "si", "sil"},
    {"rdi", "edi", "di", "dil"},
    {"rbp", "ebp", "bp", "bpl"},
    {"rsp", "esp", "sp", "spl"},
    {"r8", "r8d", "r8w", "r8b"},
    {"r9", "r9d", "r9w", "r9b"},
    {"r10", "r10d", "r10w", "r10b"},
    {"r11", "r11d", "r11w", "r11b"},
    {"r12", "r12d", "r12w", "r12b"},
    {"r13", "r13d", "r13w", "r13b"},
    {"r14", "r14d", "r14w", "r14b"},
    {"r15", "r15d", "r15w", "r15b"},
    {"rip"},
};

struct register_part {
    uint8_t number, size, shift;
};

static bool skip(char **at, char wanted)
{
    *at += strspn(*at, " \t");
    bool is_there = **at == wanted;
    *at += is_there;
    return is_there;
}

static size_t name_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || (at[length] && strchr("_.$", at[length])))
        length++;
    return length;
}

// `at` is past the percent sign.
static bool parse_register(char **at, struct register_part *part)
{
    static const uint8_t sizes[] = {8, 4, 2, 1, 1};
    size_t length = name_length(*at);
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        for (size_t width = 0; width < COUNT_OF(sizes); width++) {
            const char *name = register_names[number][width];
            if (!name || strlen(name) != length || memcmp(name, *at, length) != 0)
                continue;
            *part = (struct register_part){(uint8_t)number, sizes[width], width == 4 ? 8 : 0};
            *at += length;
            return true;
        }
    }
    return false;
}

// Succeeds if there is none, too.
static bool parse_address_register(char **at, uint8_t *number)
{
    struct register_part part = {NO_REGISTER, 8};
    bool is_valid = !skip(at, '%') || parse_register(at, &part);
    *number = part.number;
    return is_valid && part.size == 8;
}

static bool parse_symbol(char **at, const struct operand_symbols *symbols, uint64_t *address)
{
    char name[FORM_BYTES];
    size_t length = name_length(*at);
    snprintf(name, sizeof name, "%.*s", (int)length, *at);
    *at += length;
    return length && symbols->find(symbols->context, name, address);
}

// Numbers and at most one symbol, with signs between. An empty sum is 0.
static bool parse_sum(char **at, const struct operand_symbols *symbols, int64_t *sum,
                      bool *has_symbol)
{
    for (bool is_first = true; **at && **at != '('; is_first = false) {
        bool is_negative = skip(at, '-');
        if (!is_negative && !skip(at, '+') && !is_first)
            return false;
        uint64_t term;
        if (isdigit((unsigned char)**at))
            term = strtoull(*at, at, 0);
        else if (!*has_symbol && !is_negative && parse_symbol(at, symbols, &term))
            *has_symbol = true;
        else
            return false;
        *sum = (int64_t)((uint64_t)*sum + (is_negative ? -term : term));
    }
    return true;
}

static bool parse_index(char **at, struct probe_operand *operand)
{
    if (!parse_address_register(at, &operand->index) || operand->index == REGISTER_PROGRAM_COUNTER)
        return false;
    unsigned long scale = skip(at, ',') ? strtoul(*at, at, 10) : 1;
    operand->scale = (uint8_t)scale;
    return scale == 1 || scale == 2 || scale == 4 || scale == 8;
}

static bool parse_memory(char **at, const struct operand_symbols *symbols,
                         struct probe_operand *operand)
{
    bool has_symbol = false;
    operand->kind = OPERAND_MEMORY;
    if (!**at || !parse_sum(at, symbols, &operand->offset, &has_symbol))
        return false;
    if (!skip(at, '('))
        return true;
    if (!parse_address_register(at, &operand->base) || (skip(at, ',') && !parse_index(at, operand)))
        return false;
    if (operand->base == REGISTER_PROGRAM_COUNTER)
        operand->offset = (int64_t)((uint64_t)operand->offset - symbols->probe_address);
    return skip(at, ')') && (has_symbol || operand->base != REGISTER_PROGRAM_COUNTER);
}

static bool parse_in_register(char **at, struct probe_operand *operand)
{
    if (!strncmp(*at, "xmm", 3) && isdigit((unsigned char)(*at)[3])) {
        unsigned long number = strtoul(*at + 3, at, 10);
        operand->kind = OPERAND_VECTOR;
        operand->base = (uint8_t)number;
        return number < VECTOR_REGISTER_COUNT;
    }
    struct register_part part;
    if (!parse_register(at, &part))
        return false;
    operand->kind = OPERAND_REGISTER;
    operand->base = part.number;
    operand->shift = part.shift;
    operand->size = MIN(operand->size, part.size);
    return true;
}

// The length of a size such as "-4@" or "8f@", or 0.
static size_t size_length(const char *at)
{
    size_t sign = *at == '-', digits = strspn(at + sign, "0123456789");
    size_t length = sign + digits + (at[sign + digits] == 'f');
    return digits && at[length] == '@' ? length + 1 : 0;
}

static struct probe_operand parse_form(char *at, const struct operand_symbols *symbols)
{
    static const struct probe_operand unknown = {.size = 8};
    size_t prefix = size_length(at);
    unsigned long size = prefix ? strtoul(at + (*at == '-'), NULL, 10) : 8; // Old notes give none.
    struct probe_operand operand = {.size = (uint8_t)size,
                                    .is_signed = !prefix || *at == '-',
                                    .is_real = prefix && at[prefix - 2] == 'f',
                                    .base = NO_REGISTER,
                                    .index = NO_REGISTER};
    if (size != 8 && size != 4 && (operand.is_real || (size != 2 && size != 1)))
        return unknown;
    at += prefix;
    bool is_valid, has_symbol = false;
    if (skip(&at, '$')) {
        operand.kind = OPERAND_CONSTANT;
        is_valid = *at && parse_sum(&at, symbols, &operand.offset, &has_symbol);
    } else if (skip(&at, '%')) {
        is_valid = parse_in_register(&at, &operand);
    } else {
        is_valid = parse_memory(&at, symbols, &operand);
    }
    return is_valid && !*at ? operand : unknown;
}

// Where forms have sizes, only a size starts the next one: an unknown form may hold spaces.
static size_t form_length(const char *form)
{
    size_t length = strcspn(form, " ");
    for (bool has_sizes = size_length(form); has_sizes && form[length];) {
        size_t next = length + strspn(form + length, " ");
        if (!form[next] || size_length(form + next))
            break;
        length = next + strcspn(form + next, " ");
    }
    return length;
}

size_t probe_operands_parse(const char *forms, const struct operand_symbols *symbols,
                            struct probe_operand operands[PROBE_MAX_OPERANDS])
{
    size_t count = 0;
    for (forms += strspn(forms, " "); *forms && count < PROBE_MAX_OPERANDS;) {
        char form[FORM_BYTES] = "";
        size_t length = form_length(forms);
        if (length < sizeof form)
            memcpy(form, forms, length);
        operands[count++] = parse_form(form, symbols);
        forms += length + strspn(forms + length, " ");
    }
    return count;
}

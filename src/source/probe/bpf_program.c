#include "source/probe/bpf_program.h"

#include "base/machine.h"
#include "source/probe/bpf_code.h"

enum { VALUES_AT = sizeof(struct hit_header) };

// A record's size is fixed before it is filled, so a hit starts again with more room for each
// string until they fit.
static const int32_t text_rooms[] = {40, 512, HIT_MAX_TEXT_BYTES + 1};

static const int16_t saved_registers[REGISTER_COUNT] = {
    SAVED(rax), SAVED(rdx), SAVED(rcx), SAVED(rbx), SAVED(rsi), SAVED(rdi),
    SAVED(rbp), SAVED(rsp), SAVED(r8),  SAVED(r9),  SAVED(r10), SAVED(r11),
    SAVED(r12), SAVED(r13), SAVED(r14), SAVED(r15), SAVED(rip)};

struct site_code {
    bpf_instruction_list *out;
    const struct bpf_setting *setting;
    int32_t text_room;
    jump_list to_more_room;
};

void bpf_program_end(bpf_instruction_list *out)
{
    apply_number(out, BPF_MOV, R0, 0);
    emit(out, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void bpf_program_begin(bpf_instruction_list *out, const struct bpf_setting *setting)
{
    apply_register(out, BPF_MOV, CONTEXT, R1);
    call(out, BPF_FUNC_get_attach_cookie);
    apply_register(out, BPF_MOV, COOKIE, R0);
    call(out, BPF_FUNC_ktime_get_ns);
    store(out, BPF_DW, FRAME, TIME_AT, R0);
    if (!setting->namespace_inode) {
        call(out, BPF_FUNC_get_current_pid_tgid);
        store(out, BPF_DW, FRAME, TID_AT, R0);
        return;
    }
    set_wide(out, R1, 0, setting->namespace_device);
    set_wide(out, R2, 0, setting->namespace_inode);
    point(out, R3, FRAME, TID_AT);
    apply_number(out, BPF_MOV, R4, sizeof(struct bpf_pidns_info));
    call(out, BPF_FUNC_get_ns_current_pid_tgid);
}

static void store_slot(bpf_instruction_list *out, size_t slot, int source)
{
    store(out, BPF_DW, HIT, VALUES_AT + 8 * (int)slot, source);
}

static void store_extended(bpf_instruction_list *out, size_t slot, unsigned size, bool is_signed)
{
    if (size < 8) {
        apply_number(out, BPF_LSH, R1, 64 - 8 * (int)size);
        apply_number(out, is_signed ? BPF_ARSH : BPF_RSH, R1, 64 - 8 * (int)size);
    }
    store_slot(out, slot, R1);
}

static void mark_unread(bpf_instruction_list *out, size_t slot)
{
    load(out, BPF_W, R1, HIT, offsetof(struct hit_header, unread));
    apply_number(out, BPF_OR, R1, 1 << slot);
    store(out, BPF_W, HIT, offsetof(struct hit_header, unread), R1);
}

// Adds to ADDRESS a multiple of the value at `base` + `offset`.
static void add_term(bpf_instruction_list *out, int base, int offset, int64_t scale)
{
    load(out, BPF_DW, R1, base, offset);
    if (scale != 1) {
        set_wide(out, R2, 0, (uint64_t)scale);
        apply_register(out, BPF_MUL, R1, R2);
    }
    apply_register(out, BPF_ADD, ADDRESS, R1);
}

// Reads from the address in R3 to the scratch place. R0 is then 0, unless that failed.
static void copy_to_scratch(const struct site_code *code, unsigned size)
{
    point(code->out, R1, FRAME, SCRATCH_AT);
    apply_number(code->out, BPF_MOV, R2, (int32_t)size);
    call(code->out, code->setting->can_sleep ? BPF_FUNC_copy_from_user : BPF_FUNC_probe_read_user);
}

static void read_number(const struct site_code *code, size_t slot, unsigned size, bool is_signed)
{
    bpf_instruction_list *out = code->out;
    jump_list to_store = {0};
    emit(out, BPF_ST | BPF_MEM | BPF_DW, FRAME, 0, SCRATCH_AT, 0);
    apply_register(out, BPF_MOV, R3, ADDRESS);
    copy_to_scratch(code, size);
    jump_if(out, &to_store, BPF_JEQ, R0, 0);
    mark_unread(out, slot);
    land(out, &to_store);
    load(out, BPF_DW, R1, FRAME, SCRATCH_AT);
    store_extended(out, slot, size, is_signed);
}

static void read_operand(const struct site_code *code, size_t slot,
                         const struct probe_operand *operand)
{
    bpf_instruction_list *out = code->out;
    if (operand->kind == OPERAND_MEMORY) {
        set_wide(out, ADDRESS, 0, (uint64_t)operand->offset);
        if (operand->base != NO_REGISTER)
            add_term(out, CONTEXT, saved_registers[operand->base], 1);
        if (operand->index != NO_REGISTER)
            add_term(out, CONTEXT, saved_registers[operand->index], operand->scale);
        read_number(code, slot, operand->size, operand->is_signed);
        return;
    }
    if (operand->kind != OPERAND_REGISTER && operand->kind != OPERAND_CONSTANT)
        mark_unread(out, slot);
    if (operand->kind == OPERAND_REGISTER)
        load(out, BPF_DW, R1, CONTEXT, saved_registers[operand->base]);
    else
        set_wide(out, R1, 0, (uint64_t)operand->offset);
    if (operand->shift)
        apply_number(out, BPF_RSH, R1, operand->shift);
    store_extended(out, slot, operand->size, operand->is_signed);
}

static void try_text(const struct site_code *code, int32_t offset, jump_list *to_success)
{
    point(code->out, R1, HIT, offset);
    apply_number(code->out, BPF_MOV, R2, code->text_room);
    apply_register(code->out, BPF_MOV, R3, ADDRESS);
    call(code->out, BPF_FUNC_probe_read_user_str);
    jump_if(code->out, to_success, BPF_JSGT, R0, 0);
}

// Sets `target` to the bytes from ADDRESS to the end of its page, or to the room if that is less.
static void measure_page_rest(const struct site_code *code, int target)
{
    jump_list to_end = {0};
    apply_register(code->out, BPF_MOV, target, ADDRESS);
    apply_number(code->out, BPF_XOR, target, -1);
    apply_number(code->out, BPF_AND, target, PAGE_BYTES - 1);
    apply_number(code->out, BPF_ADD, target, 1);
    jump_if(code->out, &to_end, BPF_JLT, target, code->text_room);
    apply_number(code->out, BPF_MOV, target, code->text_room - 1);
    land(code->out, &to_end);
}

// Reading a string takes no page fault, so after a failure its page is touched, and then the next.
// Bytes with no terminator before the end of their mapping are kept as they are.
static void read_text(struct site_code *code, size_t slot, int32_t offset)
{
    bpf_instruction_list *out = code->out;
    jump_list to_terminated = {0}, to_readable = {0}, to_measured = {0};
    try_text(code, offset, &to_terminated);
    for (int page = 0; code->setting->can_sleep && page < 2; page++) {
        point(out, R3, ADDRESS, page * PAGE_BYTES);
        copy_to_scratch(code, 1);
        try_text(code, offset, &to_terminated);
    }
    point(out, R1, HIT, offset);
    measure_page_rest(code, R2);
    apply_register(out, BPF_MOV, R3, ADDRESS);
    call(out, BPF_FUNC_probe_read_user);
    jump_if(out, &to_readable, BPF_JEQ, R0, 0);
    mark_unread(out, slot);
    apply_number(out, BPF_MOV, R0, 0);
    jump_if(out, &to_measured, BPF_JA, 0, 0);
    land(out, &to_readable);
    measure_page_rest(code, R0);
    jump_if(out, &to_measured, BPF_JA, 0, 0);
    land(out, &to_terminated);
    apply_number(out, BPF_SUB, R0, 1);
    land(out, &to_measured);
    if (code->text_room <= HIT_MAX_TEXT_BYTES)
        jump_if(out, &code->to_more_room, BPF_JSGE, R0, code->text_room - 1);
    set_wide(out, R1, 0, (uint64_t)offset << 32);
    apply_register(out, BPF_OR, R0, R1);
    store_slot(out, slot, R0);
}

static void reserve_hit(const struct site_code *code, int32_t size)
{
    bpf_instruction_list *out = code->out;
    jump_list to_header = {0};
    set_wide(out, R1, BPF_PSEUDO_MAP_FD, (uint64_t)code->setting->ring);
    apply_number(out, BPF_MOV, R2, size);
    apply_number(out, BPF_MOV, R3, 0);
    call(out, BPF_FUNC_ringbuf_reserve);
    jump_if(out, &to_header, BPF_JNE, R0, 0);
    set_wide(out, R1, BPF_PSEUDO_MAP_VALUE, (uint64_t)code->setting->lost_counter);
    apply_number(out, BPF_MOV, R2, 1);
    emit(out, BPF_STX | BPF_ATOMIC | BPF_DW, R1, R2, 0, BPF_ADD);
    bpf_program_end(out);
    land(out, &to_header);
    apply_register(out, BPF_MOV, HIT, R0);
    load(out, BPF_DW, R1, FRAME, TIME_AT);
    store(out, BPF_DW, HIT, offsetof(struct hit_header, time_ns), R1);
    load(out, BPF_W, R1, FRAME, TID_AT);
    store(out, BPF_W, HIT, offsetof(struct hit_header, tid), R1);
    apply_register(out, BPF_MOV, R1, COOKIE);
    store(out, BPF_W, HIT, offsetof(struct hit_header, site), R1);
    apply_number(out, BPF_RSH, R1, 32);
    store(out, BPF_W, HIT, offsetof(struct hit_header, pid), R1);
    emit(out, BPF_ST | BPF_MEM | BPF_W, HIT, 0, offsetof(struct hit_header, unread), 0);
}

static void finish_hit(bpf_instruction_list *out, enum bpf_func_id function)
{
    apply_register(out, BPF_MOV, R1, HIT);
    apply_number(out, BPF_MOV, R2, BPF_RB_NO_WAKEUP);
    call(out, function);
}

static void capture(struct site_code *code, const struct site_plan *plan)
{
    bpf_instruction_list *out = code->out;
    int32_t text_at = VALUES_AT + 8 * (int32_t)site_plan_slot_count(plan), size = text_at;
    for (size_t i = 0; i < plan->reads.count; i++)
        size += plan->reads.items[i].size ? 0 : code->text_room;
    reserve_hit(code, size);
    for (size_t slot = 0; slot < plan->operand_count; slot++)
        read_operand(code, slot, &plan->operands[slot]);
    for (size_t i = 0; i < plan->reads.count; i++) {
        const struct memory_read *read = &plan->reads.items[i];
        set_wide(out, ADDRESS, 0, (uint64_t)read->offset);
        if (read->base != NO_SLOT)
            add_term(out, HIT, VALUES_AT + 8 * read->base, 1);
        if (read->index != NO_SLOT)
            add_term(out, HIT, VALUES_AT + 8 * read->index, read->scale);
        if (read->size)
            read_number(code, plan->operand_count + i, read->size, read->is_signed);
        else
            read_text(code, plan->operand_count + i, text_at);
        text_at += read->size ? 0 : code->text_room;
    }
    finish_hit(out, BPF_FUNC_ringbuf_submit);
    bpf_program_end(out);
}

void bpf_program_add_site(bpf_instruction_list *out, const struct bpf_setting *setting,
                          uint32_t site, const struct site_plan *plan)
{
    jump_list to_next_site = {0};
    VECTOR_PUSH(&to_next_site, out->count);
    emit(out, BPF_JMP32 | BPF_JNE | BPF_K, COOKIE, 0, 0, (int32_t)site);
    for (size_t i = 0; i < COUNT_OF(text_rooms); i++) {
        struct site_code code = {out, setting, text_rooms[i]};
        capture(&code, plan);
        if (!code.to_more_room.count)
            break;
        land(out, &code.to_more_room);
        finish_hit(out, BPF_FUNC_ringbuf_discard);
    }
    land(out, &to_next_site);
}

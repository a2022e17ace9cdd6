#include "source/probe/gates.h"

#include "source/probe/bpf_code.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RING_BYTES = 256 << 10,   // Each waiting thread has one record.
    TURNS_PER_LOOP = 1 << 23, // The kernel's limit.
    LOOP_COUNT = 16,          // Enough turns to outlast the patience.
};

static const int64_t PATIENCE_NS = 5 * SECOND_NS, STALE_NS = 4 * SECOND_NS;
static const uint64_t BEYOND_ALL_RECORDS = UINT64_C(1) << 62;

// The C library's `system`, `popen`, `daemon` and other kinds of exec all go through these.
static const struct {
    const char *function;
    enum gate_kind kind;
} gated_functions[] = {
    {"fork", GATE_FORK},        {"_Fork", GATE_FORK},        {"vfork", GATE_FORK},
    {"clone", GATE_FORK},       {"posix_spawn", GATE_FORK},  {"posix_spawnp", GATE_FORK},
    {"pidfd_spawn", GATE_FORK}, {"pidfd_spawnp", GATE_FORK}, {"execve", GATE_EXEC},
    {"execveat", GATE_EXEC},    {"fexecve", GATE_EXEC},      {"pthread_exit", GATE_THREAD_EXIT},
};

// The record lies in the program's frame. Once it is sent, two of its words get other uses.
enum {
    VISIT_AT = TIME_AT,
    READABLE_IN_VISIT = TID_AT - VISIT_AT,   // An address that the thread has mapped.
    TICKET_IN_VISIT = SCRATCH_AT - VISIT_AT, // The ring's place just after the record.
};

_Static_assert(sizeof(struct gate_visit) == -VISIT_AT, "the time, the thread and the cookie");

static void query_ring(bpf_instruction_list *out, int ring, int32_t question)
{
    set_wide(out, R1, BPF_PSEUDO_MAP_FD, (uint64_t)ring);
    apply_number(out, BPF_MOV, R2, question);
    call(out, BPF_FUNC_ringbuf_query);
}

static void send_visit(bpf_instruction_list *out, int ring)
{
    store(out, BPF_DW, FRAME, SCRATCH_AT, COOKIE);
    set_wide(out, R1, BPF_PSEUDO_MAP_FD, (uint64_t)ring);
    point(out, R2, FRAME, VISIT_AT);
    apply_number(out, BPF_MOV, R3, sizeof(struct gate_visit));
    apply_number(out, BPF_MOV, R4, BPF_RB_FORCE_WAKEUP);
    call(out, BPF_FUNC_ringbuf_output);
    query_ring(out, ring, BPF_RB_PROD_POS);
    store(out, BPF_DW, FRAME, VISIT_AT + TICKET_IN_VISIT, R0);
    load(out, BPF_DW, R1, CONTEXT, SAVED(rip));
    store(out, BPF_DW, FRAME, VISIT_AT + READABLE_IN_VISIT, R1);
}

// Calls the function that comes straight after the main one, until it returns 1.
static void loop_and_end(bpf_instruction_list *out)
{
    size_t references[LOOP_COUNT];
    for (size_t i = 0; i < LOOP_COUNT; i++) {
        apply_number(out, BPF_MOV, R1, TURNS_PER_LOOP);
        references[i] = out->count;
        set_wide(out, R2, BPF_PSEUDO_FUNC, 0);
        point(out, R3, FRAME, VISIT_AT);
        apply_number(out, BPF_MOV, R4, 0);
        call(out, BPF_FUNC_loop);
    }
    bpf_program_end(out);
    for (size_t i = 0; i < LOOP_COUNT; i++)
        out->items[references[i]].imm = (int32_t)(out->count - references[i] - 1);
}

// Reading a task's memory offers the processor to others, even in a kernel that never pre-empts.
// Without that, a thread could keep the tracer that it waits for from running.
static void offer_processor(bpf_instruction_list *out, int visit)
{
    call(out, BPF_FUNC_get_current_task_btf);
    apply_register(out, BPF_MOV, R4, R0);
    point(out, R1, FRAME, SCRATCH_AT);
    apply_number(out, BPF_MOV, R2, 1);
    load(out, BPF_DW, R3, visit, READABLE_IN_VISIT);
    apply_number(out, BPF_MOV, R5, 0);
    call(out, BPF_FUNC_copy_from_user_task);
}

static void add_turn_of_waiting(bpf_instruction_list *out, const struct gates *gates)
{
    const int visit = CONTEXT, place = HIT, stall = ADDRESS; // Registers that outlast calls.
    jump_list to_pass = {0}, to_stall = {0};
    apply_register(out, BPF_MOV, visit, R2);
    query_ring(out, gates->ring.descriptor, BPF_RB_CONS_POS);
    load(out, BPF_DW, R1, visit, TICKET_IN_VISIT);
    jump_if_registers(out, &to_pass, BPF_JGE, R0, R1);
    point(out, place, R0, 1);
    set_wide(out, stall, BPF_PSEUDO_MAP_VALUE, (uint64_t)gates->stall);
    load(out, BPF_DW, R1, stall, 0);
    jump_if_registers(out, &to_pass, BPF_JEQ, R1, place);
    call(out, BPF_FUNC_ktime_get_ns);
    load(out, BPF_DW, R1, visit, offsetof(struct gate_visit, time_ns));
    apply_register(out, BPF_SUB, R0, R1);
    set_wide(out, R1, 0, (uint64_t)PATIENCE_NS);
    jump_if_registers(out, &to_stall, BPF_JGE, R0, R1);
    offer_processor(out, visit);
    bpf_program_end(out);
    land(out, &to_stall);
    store(out, BPF_DW, stall, 0, place);
    land(out, &to_pass);
    apply_number(out, BPF_MOV, R0, 1);
    emit(out, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

// The kernel wants a type for each function of a program that has two. Returns a descriptor, or -1.
static int load_with_types(const struct bpf_probes *bpf, const bpf_instruction_list *code,
                           size_t second_function_at)
{
    struct btf *types = btf__new_empty();
    if (!types)
        return -1;
    int prototype = btf__add_func_proto(types, btf__add_int(types, "int", 4, BTF_INT_SIGNED));
    int first = btf__add_func(types, "lanewise_gate", BTF_FUNC_STATIC, prototype);
    int second = btf__add_func(types, "lanewise_wait", BTF_FUNC_STATIC, prototype);
    const struct bpf_func_info functions[] = {
        {.insn_off = 0, .type_id = (uint32_t)first},
        {.insn_off = (uint32_t)second_function_at, .type_id = (uint32_t)second}};
    uint32_t size = 0;
    const void *bytes = btf__raw_data(types, &size);
    AUTO_CLOSE int loaded = bpf_btf_load(bytes, size, NULL);
    btf__free(types);
    struct bpf_prog_load_opts options = {.prog_btf_fd = (uint32_t)loaded,
                                         .func_info = functions,
                                         .func_info_cnt = COUNT_OF(functions),
                                         .func_info_rec_size = sizeof *functions};
    return loaded < 0 ? -1 : bpf_probes_load(bpf, "lanewise_gate", code, &options);
}

// The tracer attaches anew at each gate, by when the process may be another user's.
static bool may_trace_anyone(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct rights[_LINUX_CAPABILITY_U32S_3];
    return !syscall(SYS_capget, &header, rights) && rights[0].effective & 1u << CAP_SYS_PTRACE;
}

// Where each uprobe needs a link of its own, taking away every process's gates would be too slow.
bool gates_init(struct gates *gates, const struct bpf_probes *bpf)
{
    *gates = (struct gates){.program = -1, .stall = -1};
    if (!bpf->links_many || !may_trace_anyone())
        return false;
    struct error *error = bpf_ring_init(&gates->ring, "lanewise_gates", RING_BYTES);
    gates->stall = bpf_map_create(BPF_MAP_TYPE_ARRAY, "lanewise_stall", sizeof(uint32_t),
                                  sizeof(uint64_t), 1, NULL);
    if (!error && gates->stall >= 0) {
        AUTO_VECTOR bpf_instruction_list code = {0};
        bpf_program_begin(&code, &bpf->setting);
        send_visit(&code, gates->ring.descriptor);
        loop_and_end(&code);
        size_t second_function_at = code.count;
        add_turn_of_waiting(&code, gates);
        gates->program = load_with_types(bpf, &code, second_function_at);
    }
    error_free(error);
    if (gates->program >= 0)
        return true;
    gates_deinit(gates);
    return false;
}

void gates_deinit(struct gates *gates)
{
    if (!gates->ring.size)
        return;
    descriptor_close(&gates->program);
    descriptor_close(&gates->stall);
    bpf_ring_deinit(&gates->ring);
}

static void add_gate(const struct binary *binary, uint64_t address, enum gate_kind kind,
                     struct bpf_sites *sites)
{
    uint64_t offset;
    if (!binary_offset_of_address(binary, address, &offset))
        return;
    VECTOR_EACH (known, &sites->offsets)
        if (*known == offset)
            return;
    bpf_sites_add_place(sites, kind, offset, 0);
}

// A name may be there several times, once for each version.
static void add_function_gates(const struct binary *binary, struct bpf_sites *sites)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = binary_find_section(binary, ".dynsym", &header);
    Elf_Data *table = section ? elf_getdata(section, NULL) : NULL;
    for (int i = 1; table && gelf_getsym(table, i, &symbol); i++) {
        bool is_function = symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC;
        const char *name =
            is_function ? elf_strptr(binary->elf, header.sh_link, symbol.st_name) : NULL;
        for (size_t known = 0; name && known < COUNT_OF(gated_functions); known++)
            if (!strcmp(name, gated_functions[known].function))
                add_gate(binary, symbol.st_value, gated_functions[known].kind, sites);
    }
}

bool gates_find(const struct gates *gates, const struct binary *binary, uint64_t loader_hook,
                struct bpf_sites *sites)
{
    if (loader_hook)
        add_gate(binary, loader_hook, GATE_LOADER, sites);
    add_function_gates(binary, sites);
    sites->is_loaded = sites->numbers.count;
    if (sites->is_loaded)
        sites->program = fcntl(gates->program, F_DUPFD_CLOEXEC, 0);
    return sites->numbers.count <= BPF_SITES_MAX;
}

bool gate_visit_is_stale(const struct gate_visit *visit)
{
    return clock_now_ns() - visit->time_ns >= STALE_NS;
}

void gates_open_for_good(const struct gates *gates)
{
    __atomic_store_n(gates->ring.read_place, BEYOND_ALL_RECORDS, __ATOMIC_RELEASE);
}

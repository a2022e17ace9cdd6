#include "source/probe/bpf_probes.h"

#include "base/file.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    RING_BYTES = 64 << 20,    // About a second of hits from a program that does nothing else.
    ATTACH_MANY_UPROBES = 48, // BPF_TRACE_UPROBE_MULTI, which older headers lack.
    KERNEL_MINOR_BITS = 20,
};

static const uint64_t FIRST_PID_NAMESPACE = 0xeffffffc;

// The kernel's `link_create` for that type.
struct many_uprobes {
    uint32_t program, target, type, flags;
    uint64_t path, offsets, semaphore_offsets, cookies;
    uint32_t count, uprobe_flags;
    int32_t pid;
    uint32_t unused;
};

static int link_many(struct many_uprobes request)
{
    request.type = ATTACH_MANY_UPROBES;
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}

int bpf_probes_load(const struct bpf_probes *bpf, const char *name,
                    const bpf_instruction_list *instructions, struct bpf_prog_load_opts *options)
{
    options->sz = sizeof *options;
    options->expected_attach_type =
        (enum bpf_attach_type)(bpf->links_many ? ATTACH_MANY_UPROBES : 0);
    options->prog_flags = bpf->setting.can_sleep ? BPF_F_SLEEPABLE : 0;
    // The kernel lends its memory readers only to programs that may be used under the GPL.
    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, name, "Dual MIT/GPL", instructions->items,
                         instructions->count, options);
}

static int load_program(const struct bpf_probes *bpf, const bpf_instruction_list *instructions)
{
    return bpf_probes_load(bpf, "lanewise_hit", instructions, &(struct bpf_prog_load_opts){0});
}

// A kernel that has such links refuses a folder as a bad file. The first ones that had them watched
// one thread rather than its process, and were mended when a negative pid became invalid.
static bool can_link_many(int program)
{
    uint64_t offset = 0;
    struct many_uprobes request = {(uint32_t)program, .path = (uintptr_t) "/",
                                   .offsets = (uintptr_t)&offset, .count = 1, .pid = getpid()};
    AUTO_CLOSE __attribute__((unused)) int to_folder = link_many(request);
    if (errno != EBADF)
        return false;
    request.pid = -1;
    AUTO_CLOSE __attribute__((unused)) int to_no_process = link_many(request);
    return errno == EINVAL;
}

static struct error *find_abilities(struct bpf_probes *bpf, bool may_link_many)
{
    AUTO_VECTOR bpf_instruction_list empty = {0};
    bpf_program_begin(&empty, &bpf->setting);
    bpf_program_end(&empty);
    bpf->links_many = bpf->setting.can_sleep = true;
    AUTO_CLOSE int newest = load_program(bpf, &empty);
    bpf->links_many = may_link_many && newest >= 0 && can_link_many(newest);
    if (bpf->links_many)
        return NULL;
    AUTO_CLOSE int sleeping = load_program(bpf, &empty);
    bpf->setting.can_sleep = sleeping >= 0;
    AUTO_CLOSE int oldest = load_program(bpf, &empty);
    if (oldest < 0 && errno == EINVAL) // It has no cookies for attachments.
        return error_new("it needs Linux 5.15 or later");
    return oldest < 0 ? error_system("loading a BPF program") : NULL;
}

static struct error *set_up(struct bpf_probes *bpf)
{
    struct bpf_setting *setting = &bpf->setting;
    struct stat space;
    if (!stat("/proc/self/ns/pid", &space) && space.st_ino != FIRST_PID_NAMESPACE) {
        setting->namespace_device =
            (uint64_t)major(space.st_dev) << KERNEL_MINOR_BITS | minor(space.st_dev);
        setting->namespace_inode = space.st_ino;
    }
    TRY(find_abilities(bpf, !getenv("LANEWISE_SINGLE_UPROBES")));
    setting->lost_counter = bpf_map_create(BPF_MAP_TYPE_ARRAY, "lanewise_lost", sizeof(uint32_t),
                                           sizeof(uint64_t), 1, NULL);
    if (setting->lost_counter < 0)
        return error_system("making a BPF map");
    TRY(bpf_ring_init(&bpf->hits, "lanewise_hits", RING_BYTES));
    bpf_ring_hide_from_forks(&bpf->hits); // Its size would draw the OOM killer to the tracer.
    setting->ring = bpf->hits.descriptor;
    return NULL;
}

struct error *bpf_probes_init(struct bpf_probes *bpf)
{
    *bpf = (struct bpf_probes){.setting = {.ring = -1, .lost_counter = -1}};
    struct error *error = set_up(bpf);
    if (error)
        bpf_probes_deinit(bpf);
    return error;
}

void bpf_probes_deinit(struct bpf_probes *bpf)
{
    bpf_ring_deinit(&bpf->hits);
    descriptor_close(&bpf->setting.lost_counter);
}

bool bpf_probes_can_name_threads(const struct bpf_probes *bpf, pid_t tid)
{
    struct stat space;
    AUTO_FREE char *path = memory_format("/proc/%d/ns/pid", tid);
    return !bpf->setting.namespace_inode ||
           (!stat(path, &space) && space.st_ino == bpf->setting.namespace_inode);
}

void bpf_sites_add_place(struct bpf_sites *sites, uint32_t number, uint64_t offset,
                         uint64_t semaphore_offset)
{
    VECTOR_PUSH(&sites->numbers, number);
    VECTOR_PUSH(&sites->offsets, offset);
    VECTOR_PUSH(&sites->semaphore_offsets, semaphore_offset);
}

void bpf_sites_add(struct bpf_sites *sites, const struct bpf_probes *bpf, uint32_t number,
                   const struct site_plan *plan, uint64_t offset, uint64_t semaphore_offset)
{
    if (!sites->numbers.count)
        bpf_program_begin(&sites->instructions, &bpf->setting);
    bpf_program_add_site(&sites->instructions, &bpf->setting, number, plan);
    bpf_sites_add_place(sites, number, offset, semaphore_offset);
}

void bpf_sites_deinit(struct bpf_sites *sites)
{
    if (sites->is_loaded)
        descriptor_close(&sites->program);
    VECTOR_FREE(&sites->offsets);
    VECTOR_FREE(&sites->semaphore_offsets);
    VECTOR_FREE(&sites->numbers);
    VECTOR_FREE(&sites->instructions);
}

static struct error *attach_singly(const struct bpf_sites *sites, const char *path, pid_t pid,
                                   const uint64_t *cookies, descriptor_list *out)
{
    SCOPED(buffer) type = {0};
    TRY(file_read("/sys/bus/event_source/devices/uprobe/type", &type));
    for (size_t i = 0; i < sites->offsets.count; i++) {
        struct perf_event_attr wanted = {.type = (uint32_t)strtoul(buffer_text(&type), NULL, 10),
                                         .size = sizeof wanted,
                                         .config = sites->semaphore_offsets.items[i] << 32,
                                         .uprobe_path = (uintptr_t)path,
                                         .probe_offset = sites->offsets.items[i]};
        struct bpf_link_create_opts options = {.sz = sizeof options};
        options.perf_event.bpf_cookie = cookies[i];
        AUTO_CLOSE int event =
            (int)syscall(SYS_perf_event_open, &wanted, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
        int link =
            event < 0 ? -1 : bpf_link_create(sites->program, event, BPF_PERF_EVENT, &options);
        if (link < 0)
            return error_system("attaching a uprobe");
        VECTOR_PUSH(out, link);
    }
    return NULL;
}

struct error *bpf_sites_attach(struct bpf_sites *sites, const struct bpf_probes *bpf, int file,
                               pid_t pid, descriptor_list *out)
{
    if (!sites->is_loaded) {
        bpf_program_end(&sites->instructions);
        sites->program = load_program(bpf, &sites->instructions);
        sites->is_loaded = true;
    }
    if (sites->program < 0)
        return error_system("loading a BPF program");
    AUTO_FREE char *path = memory_format("/proc/self/fd/%d", file);
    uint64_t cookies[BPF_SITES_MAX] = {0};
    for (size_t i = 0; i < sites->numbers.count; i++)
        cookies[i] = (uint64_t)pid << 32 | sites->numbers.items[i];
    if (!bpf->links_many)
        return attach_singly(sites, path, pid, cookies, out);
    int link = link_many((struct many_uprobes){
        (uint32_t)sites->program, .path = (uintptr_t)path,
        .offsets = (uintptr_t)sites->offsets.items,
        .semaphore_offsets = (uintptr_t)sites->semaphore_offsets.items,
        .cookies = (uintptr_t)cookies, .count = (uint32_t)sites->numbers.count, .pid = pid});
    if (link < 0)
        return error_system("attaching uprobes");
    VECTOR_PUSH(out, link);
    return NULL;
}

int64_t bpf_probes_drain(struct bpf_probes *bpf, void (*take)(void *context, struct cursor hit),
                         void *context)
{
    if (!bpf_ring_drain(&bpf->hits, take, context))
        return 0;
    uint64_t known_count = bpf->lost_count;
    bpf_map_lookup_elem(bpf->setting.lost_counter, &(uint32_t){0}, &bpf->lost_count);
    return (int64_t)(bpf->lost_count - known_count);
}

// bpf_program.h: writes the BPF program that captures the hits of some sites.
//
// It is generated as instructions, so building lanewise needs no BPF compiler, and each site gets
// straight code for its own argument forms. A hit is reserved in a ring, filled in place and
// submitted without waking anyone. The attachment's cookie is the pid, times 2^32, plus the site.
#pragma once
#include "source/probe/site_plan.h"

#include <linux/bpf.h>

struct bpf_setting {
    int ring, lost_counter; // Maps: a ring buffer, and an array of one 64-bit count.
    bool can_sleep;         // And so can wait for a page that is not yet in memory.
    uint64_t namespace_device, namespace_inode; // Of our pids; 0 if they are the machine's own.
};

typedef VECTOR(struct bpf_insn) bpf_instruction_list;

void bpf_program_begin(bpf_instruction_list *out, const struct bpf_setting *setting);

// BPF cannot see vector registers, so the plan must need none.
void bpf_program_add_site(bpf_instruction_list *out, const struct bpf_setting *setting,
                          uint32_t site, const struct site_plan *plan);
void bpf_program_end(bpf_instruction_list *out);

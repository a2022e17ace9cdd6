// site_plan.h: what to capture at one site of a probe, and how a hit is laid out. Plain data, which
// BPF programs and the tracer process both work from.
#pragma once
#include "binary/probe_operand.h"
#include "tapset/formula.h"

enum { PLAN_MAX_SLOTS = PROBE_MAX_OPERANDS + FORMULA_MAX_READS, HIT_MAX_TEXT_BYTES = 4095 };

// Addresses are the file's own.
struct site_plan {
    uint64_t address;
    uint64_t semaphore; // 0 for none.
    size_t operand_count;
    struct probe_operand operands[PROBE_MAX_OPERANDS];
    struct memory_reads reads;
};

// One 64-bit value for each slot follows it, and then the bytes of the strings. A string's value is
// its offset from the header, times 2^32, plus the most bytes that it may have.
struct hit_header {
    int64_t time_ns;
    int32_t tid, pid;
    uint32_t site;   // Among all of the recording's sites.
    uint32_t unread; // A bit for each slot.
};

static inline size_t site_plan_slot_count(const struct site_plan *plan)
{
    return plan->operand_count + plan->reads.count;
}

#include "cuda/losses.h"

#include "cuda/tracing.h"

static _Atomic int64_t last_launched, last_recorded;
static atomic_bool has_losses;

void losses_note_launch(int64_t correlation)
{
    atomic_store_explicit(&last_launched, correlation, memory_order_relaxed);
}

void losses_note_record(int64_t correlation)
{
    int64_t last = atomic_load_explicit(&last_recorded, memory_order_relaxed);
    while (last < correlation && !atomic_compare_exchange_weak(&last_recorded, &last, correlation))
        continue;
}

void losses_forget_launches(void)
{
    losses_note_record(last_launched);
}

static void count(const char *message, size_t lost)
{
    has_losses = true;
    struct agent_thread *thread = agent_enter();
    if (thread) {
        agent_loss(thread, message, (int64_t)lost);
        agent_leave(thread);
    }
}

void losses_count_dropped(void)
{
    size_t dropped = 0;
    if (!cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) && dropped)
        count("CUDA records were dropped by CUPTI, which had no room for them", dropped);
}

void losses_count_damaged_buffer(void)
{
    count("buffers from CUPTI held an invalid record, and were read only that far", 1);
}

void losses_count_outstanding(const char *message)
{
    int64_t calls = last_launched - last_recorded;
    if (calls > 0)
        count(message, (size_t)calls);
}

void losses_check_after(void (*flush)(void))
{
    int64_t launched = last_launched;
    flush();
    losses_count_dropped();
    if (last_recorded >= launched || has_losses)
        return;
    tracing_report_unseen("CUPTI had stopped giving records");
    losses_count_outstanding("CUDA calls left no record, as happens once the program starts a "
                             "profiler with its own copy of CUPTI; turn that off, or record with "
                             "--gpu off");
}

#include "cuda/buffers.h"

#include "cuda/activities.h"
#include "cuda/losses.h"

#include <stdlib.h>

// From CUDA 13 on, each thread that calls CUDA holds a buffer.
enum { BUFFER_BYTES = 1 << 20, LEAST_BUFFER_BYTES = 1 << 10, SPARE_COUNT = 16 };

static _Atomic(uint8_t *) spares[SPARE_COUNT]; // Zeroed already.
static atomic_bool is_forced;

static uint8_t *take_spare(void)
{
    uint8_t *buffer = NULL;
    for (size_t i = 0; !buffer && i < SPARE_COUNT; i++)
        buffer = atomic_exchange(&spares[i], NULL);
    return buffer;
}

static bool keep_spare(uint8_t *buffer)
{
    memset(buffer, 0, BUFFER_BYTES);
    for (size_t i = 0; i < SPARE_COUNT; i++)
        if (atomic_compare_exchange_strong(&spares[i], &(uint8_t *){NULL}, buffer))
            return true;
    return false;
}

// CUPTI before 12.9 may crash if it is refused, so any room is better than none.
static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    PRESERVE_HOST_STATE();
    *max_records = 0;
    *size = BUFFER_BYTES;
    *buffer = take_spare();
    while (!*buffer && !(*buffer = calloc(1, *size)) && *size > LEAST_BUFFER_BYTES)
        *size /= 2;
}

// Only CUPTI knows how long its records are. Returns false if they end in an invalid one.
static bool read_records(struct agent_thread *thread, uint8_t *buffer, size_t filled)
{
    int result;
    for (void *record = NULL; !(result = cupti.ActivityGetNextRecord(buffer, filled, &record));) {
        if (thread)
            activities_send(thread, record, is_forced);
        activities_release(record);
    }
    return result == RESULT_END_OF_BUFFER;
}

static void take_back(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    (void)context, (void)stream;
    PRESERVE_HOST_STATE();
    if (cupti_is_abandoned || !buffer)
        return;
    struct agent_thread *thread = agent_enter();
    bool is_valid = !filled || read_records(thread, buffer, filled);
    if (thread)
        agent_leave(thread);
    if (!is_valid && !is_forced) // A forced flush ends in whatever was being written.
        losses_count_damaged_buffer();
    losses_count_dropped();
    if (size != BUFFER_BYTES || !keep_spare(buffer))
        free(buffer);
}

int buffers_register(void)
{
    // Else CUPTI would clear each one on the program's thread.
    uint8_t are_zeroed = 1;
    cupti.ActivitySetAttribute(ATTRIBUTE_ZEROED_BUFFERS, &(size_t){sizeof are_zeroed}, &are_zeroed);
    return cupti.ActivityRegisterCallbacks(lend, take_back);
}

void buffers_recall_all(void)
{
    is_forced = true;
    cupti.ActivityFlushAll(FLUSH_FORCED);
}

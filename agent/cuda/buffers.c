#include "cuda/buffers.h"

#include "cuda/activities.h"
#include "cuda/losses.h"
#include "cuda/tracing.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SMALL_BYTES = 16 << 10, LARGE_BYTES = 1 << 20, LEAST_BYTES = 1 << 10 };

static const int64_t FILLING_NS = 50 * MILLISECOND_NS;

static atomic_bool is_forced;

static cupti_buffer_request *_Atomic guest_request;
static cupti_buffer_return *_Atomic guest_return;
static _Atomic int64_t guest_buffer_count;

// Each of our buffers follows one of these, and is thus told from a guest's.
struct loan {
    struct loan *next;
    alignas(max_align_t) uint8_t buffer[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan *loans;

// CUPTI keeps a buffer until all the work in it has ended, which for a busy device is only once it
// is full. So each is sized to fill in about FILLING_NS, going by the thread's last one.
static size_t choose_size(void)
{
    static _Thread_local int64_t bytes, lent_ns;
    int64_t now_ns = clock_now_ns();
    bytes = bytes * FILLING_NS / MAX(now_ns - lent_ns, FILLING_NS / 2);
    bytes = MIN(MAX(bytes, SMALL_BYTES), LARGE_BYTES) / LEAST_BYTES * LEAST_BYTES;
    lent_ns = now_ns;
    return (size_t)bytes;
}

// CUPTI before 12.9 may crash if it is refused, so any room is better than none. The memory is
// zeroed because a guest may have promised CUPTI that; we never do, as a guest's may not be.
static void lend_own(uint8_t **buffer, size_t *size)
{
    PRESERVE_HOST_STATE();
    struct loan *loan;
    *size = choose_size();
    while (!(loan = calloc(1, sizeof *loan + *size)) && *size > LEAST_BYTES)
        *size /= 2;
    *buffer = loan ? loan->buffer : NULL;
    if (!loan)
        return;
    pthread_mutex_lock(&lock);
    loan->next = loans;
    loans = loan;
    pthread_mutex_unlock(&lock);
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    cupti_buffer_request *request = guest_request;
    if (tracing_state == TRACING_OFF && request) {
        request(buffer, size, max_records);
        guest_buffer_count += *buffer && *size;
    } else {
        *max_records = 0;
        lend_own(buffer, size);
    }
}

// NULL if the buffer is not ours. The caller frees it.
static struct loan *end_loan(const uint8_t *buffer)
{
    pthread_mutex_lock(&lock);
    struct loan **link = &loans;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    struct loan *loan = *link;
    if (loan)
        *link = loan->next;
    pthread_mutex_unlock(&lock);
    return loan;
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

static void read_loan(struct loan *loan, size_t filled)
{
    PRESERVE_HOST_STATE();
    if (cupti_is_abandoned)
        return;
    struct agent_thread *thread = agent_enter();
    bool is_valid = !filled || read_records(thread, loan->buffer, filled);
    if (thread)
        agent_leave(thread);
    if (!is_valid && !is_forced) // A forced flush ends in whatever was being written.
        losses_count_damaged_buffer();
    if (tracing_state != TRACING_OFF)
        losses_count_dropped();
    free(loan);
}

static void take_back(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    struct loan *loan = end_loan(buffer);
    cupti_buffer_return *give_back = guest_return;
    if (loan) {
        read_loan(loan, filled);
    } else if (give_back) {
        give_back(context, stream, buffer, size, filled);
        guest_buffer_count -= buffer && size;
    }
}

int buffers_register(void)
{
    return cupti.ActivityRegisterCallbacks(lend, take_back);
}

// Some attributes take effect only as callbacks are registered, so CUPTI is told again.
int buffers_register_guest(cupti_buffer_request *request, cupti_buffer_return *give_back)
{
    if (!request || !give_back)
        return cupti.ActivityRegisterCallbacks(request, give_back);
    guest_return = give_back;
    guest_request = request;
    return buffers_register();
}

bool buffers_are_held_for_guest(void)
{
    return guest_buffer_count > 0;
}

void buffers_recall_all(void)
{
    is_forced = true;
    cupti.ActivityFlushAll(FLUSH_FORCED);
    is_forced = false;
}

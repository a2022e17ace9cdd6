// threads.c: gives each thread a row, a stack for the handler and a timer, from its start to its
// end.
#include "base/clock.h"
#include "timer/machine_x86_64.h"
#include "timer/timer.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// The program's own handlers may run there too, if they ask for an alternate stack and have none.
enum { SIGNAL_STACK_BYTES = 256 << 10, HANDLER_BYTES = 1024, OLDEST_SIGNAL_FRAME_BYTES = 4096 };

// How Linux numbers two of the calling thread's clocks. Both count the kernel's ticks that find it
// running, so every such tick is as likely to be sampled. The exact clock would mostly run out
// between ticks, and so favour the first one after each sleep.
enum { OWN_USER_CLOCK = -3, OWN_PROCESSOR_CLOCK = -4 };

// Soon enough for the next tick to sample even a brief thread, and yet not already past.
static const int64_t FIRST_EXPIRY_NS = 20 * MICROSECOND_NS;

__attribute__((visibility("default"))) struct timer_table lanewise_timer_table;

extern int Py_IsInitialized(void) __attribute__((weak, visibility("default"))); // Never called.

static struct timed_thread threads[TIMER_ROW_LIMIT];
static pthread_key_t own_thread_key;
static bool has_started;

struct timer_row *threads_find_row(const struct timed_thread *thread)
{
    return &lanewise_timer_table.rows[thread - threads];
}

static void delete_timer(struct timed_thread *thread)
{
    int timer_plus_one = atomic_exchange(&thread->timer_plus_one, 0);
    if (timer_plus_one)
        RAW_CALL(timer_delete, timer_plus_one - 1);
}

// A child of vfork or of a raw clone has our memory, but none of our timers.
static bool owns_timers(void)
{
    return RAW_CALL(getpid, 0) == lanewise_timer_table.header.pid;
}

void threads_set_timer(struct timed_thread *thread, bool skips_kernel)
{
    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = thread->tid};
    struct itimerspec times = {.it_interval = clock_timespec(timer_preload.settings.period_ns),
                               .it_value = clock_timespec(FIRST_EXPIRY_NS)};
    int timer = 0;
    delete_timer(thread);
    if (RAW_CALL(timer_create, skips_kernel ? OWN_USER_CLOCK : OWN_PROCESSOR_CLOCK, (long)&event,
                 (long)&timer))
        return;
    thread->flags = TIMER_SAMPLE_IS_FIRST | (skips_kernel ? TIMER_SAMPLE_SKIPS_KERNEL : 0);
    RAW_CALL(timer_settime, timer, 0, (long)&times);
    thread->timer_plus_one = timer + 1;
    if (!timer_is_on()) // Another thread stopped them all meanwhile.
        delete_timer(thread);
}

void threads_stop(enum timer_state state)
{
    uint32_t on = TIMER_IS_ON;
    if (!timer_is_on() || !owns_timers() ||
        !atomic_compare_exchange_strong(&lanewise_timer_table.header.state, &on, state))
        return;
    for (size_t i = 0; i < lanewise_timer_table.header.row_count; i++)
        delete_timer(&threads[i]);
    handler_wait_for_others();
}

static bool map_memory(struct timed_thread *thread)
{
    const long size = SIGNAL_STACK_BYTES + TIMER_RING_BYTES;
    long address = RAW_CALL(mmap, 0, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    if (address < 0)
        return false;
    thread->signal_stack = (char *)address;
    threads_find_row(thread)->ring = (uint64_t)address + SIGNAL_STACK_BYTES;
    return true;
}

// Returns NULL if there is none to be had; that thread then goes without samples.
static struct timed_thread *take_row(void)
{
    struct timer_header *header = &lanewise_timer_table.header;
    for (uint64_t i = 0; i < TIMER_ROW_LIMIT; i++) {
        struct timed_thread *thread = &threads[i];
        if (thread->is_taken || atomic_exchange(&thread->is_taken, true))
            continue;
        if (!thread->signal_stack && !map_memory(thread)) {
            thread->is_taken = false;
            return NULL;
        }
        for (uint64_t count = header->row_count; count <= i;)
            atomic_compare_exchange_weak(&header->row_count, &count, i + 1);
        return thread;
    }
    return NULL;
}

static void use_own_signal_stack(const struct timed_thread *thread)
{
    stack_t stack = {.ss_sp = thread->signal_stack, .ss_size = SIGNAL_STACK_BYTES};
    RAW_CALL(sigaltstack, (long)&stack);
}

static void begin_thread(struct timed_thread *thread, uintptr_t stack_top)
{
    if (!timer_is_on() || pthread_setspecific(own_thread_key, thread))
        return;
    thread->tid = (int)RAW_CALL(gettid, 0);
    thread->stack_top = stack_top;
    use_own_signal_stack(thread);
    threads_set_timer(thread, timer_preload.settings.skips_kernel);
}

// Once stopped, we make no calls, and no row is taken again.
static void end_thread(void *row)
{
    struct timed_thread *thread = row;
    if (!timer_is_on() || !owns_timers())
        return;
    delete_timer(thread);
    stack_t found = {0};
    RAW_CALL(sigaltstack, 0, (long)&found);
    if (found.ss_sp == thread->signal_stack)
        RAW_CALL(sigaltstack, (long)&(stack_t){.ss_flags = SS_DISABLE});
    thread->is_taken = false;
}

// The last call must be a jump, so that no stack shows this function. glibc keeps a thread's
// descriptor just above its stack.
static void *run_thread(void *row)
{
    struct timed_thread *thread = row;
    void *(*start)(void *) = thread->start;
    void *argument = thread->argument;
    begin_thread(thread, (uintptr_t)pthread_self());
    return start(argument);
}

static struct timed_thread *prepare_thread(void *(*start)(void *), void *argument)
{
    struct timed_thread *thread = timer_is_on() && owns_timers() ? take_row() : NULL;
    if (thread) {
        thread->start = start;
        thread->argument = argument;
    }
    return thread;
}

static int note_creation(struct timed_thread *thread, int failure)
{
    if (failure)
        thread->is_taken = false;
    if (timer_is_on())
        handler_install();
    return failure;
}

REPLACEMENT(int, pthread_create, pthread_t *handle, const pthread_attr_t *attributes,
            void *(*start)(void *), void *argument)
{
    struct timed_thread *thread = prepare_thread(start, argument);
    if (!thread)
        return libc()->pthread_create(handle, attributes, start, argument);
    return note_creation(thread, libc()->pthread_create(handle, attributes, run_thread, thread));
}

// Its threads return an int, in the register in which the others return a pointer.
REPLACEMENT(int, thrd_create, pthread_t *handle, void *(*start)(void *), void *argument)
{
    struct timed_thread *thread = prepare_thread(start, argument);
    if (!thread)
        return libc()->thrd_create(handle, start, argument);
    return note_creation(thread, libc()->thrd_create(handle, run_thread, thread));
}

static bool has_room_for_handler(const stack_t *stack)
{
    size_t frame_bytes = getauxval(AT_MINSIGSTKSZ);
    return stack->ss_flags & SS_DISABLE ||
           stack->ss_size >=
               (frame_bytes ? frame_bytes : OLDEST_SIGNAL_FRAME_BYTES) + HANDLER_BYTES;
}

// Keeps the timer off while the thread's alternate stack is too small, and puts ours back when it
// has none.
static void follow_signal_stack(struct timed_thread *thread)
{
    stack_t found = {0};
    RAW_CALL(sigaltstack, 0, (long)&found);
    if (found.ss_flags & SS_DISABLE)
        use_own_signal_stack(thread);
    if (has_room_for_handler(&found))
        threads_set_timer(thread, thread->flags & TIMER_SAMPLE_SKIPS_KERNEL);
}

// A runtime that saw our stack would take it for its own, and AddressSanitizer would unmap it.
REPLACEMENT(int, sigaltstack, const stack_t *wanted, stack_t *former)
{
    struct timed_thread *thread = has_started ? pthread_getspecific(own_thread_key) : NULL;
    bool is_timed = thread && wanted && timer_is_on() && owns_timers();
    if (is_timed)
        delete_timer(thread);
    int failure = libc()->sigaltstack(wanted, former);
    if (!failure && thread && former && former->ss_sp == thread->signal_stack &&
        !(former->ss_flags & SS_ONSTACK))
        *former = (stack_t){.ss_flags = SS_DISABLE};
    if (is_timed)
        follow_signal_stack(thread);
    return failure;
}

static void begin_process(void)
{
    struct timer_header *header = &lanewise_timer_table.header;
    handler_begin_process(Py_IsInitialized);
    header->birth_ns = raw_now_ns();
    atomic_thread_fence(memory_order_release);
    header->pid = (int32_t)RAW_CALL(getpid, 0);
}

static void restart_in_child(void)
{
    if (!timer_is_on())
        return;
    struct timed_thread *own = pthread_getspecific(own_thread_key);
    bool was_timed = own && own->timer_plus_one;
    for (size_t i = 0; i < lanewise_timer_table.header.row_count; i++) {
        threads[i].is_taken = &threads[i] == own;
        threads[i].timer_plus_one = 0;
        lanewise_timer_table.rows[i].end = lanewise_timer_table.rows[i].samples = 0;
    }
    begin_process();
    if (own)
        own->tid = lanewise_timer_table.header.pid;
    if (was_timed)
        threads_set_timer(own, own->flags & TIMER_SAMPLE_SKIPS_KERNEL);
}

void threads_start(void)
{
    extern void *main_stack_top __asm__("__libc_stack_end");
    struct timer_header *header = &lanewise_timer_table.header;
    bool is_sandboxed = preload_read_sandbox_depth() != timer_preload.settings.sandbox_depth;
    header->state = is_sandboxed ? TIMER_MET_SANDBOX : TIMER_IS_OFF;
    header->magic = TIMER_MAGIC;
    if (is_sandboxed || pthread_key_create(&own_thread_key, end_thread) ||
        pthread_atfork(NULL, NULL, restart_in_child))
        return;
    has_started = true;
    begin_process();
    handler_install();
    header->state = TIMER_IS_ON;
    struct timed_thread *thread = take_row();
    if (thread)
        begin_thread(thread, (uintptr_t)main_stack_top + sizeof(void *));
}

// injection.c: the CUDA agent's entry point. The driver calls it as it starts, in the library that
// CUDA_INJECTION64_PATH names. It may call CUPTI but not CUDA, and the order of the calls matters.
#include "cuda/api_table.h"
#include "cuda/buffers.h"
#include "cuda/callbacks.h"
#include "cuda/flusher.h"

// Copies and sets are always on with kernels: without them, tracing a graph leaks device memory.
// The kinds for events and waits stay off: see waits.h.
static const struct kind {
    enum cupti_kind kind;
    const char *subject; // What the user would miss.
} further_kinds[] = {
    {KIND_COPY, "CUDA copies"},
    {KIND_SET, "CUDA sets"},
    {KIND_PEER_COPY, "copies between GPUs"},
    {KIND_RUNTIME_CALL, "some calls to the CUDA runtime"},
    {KIND_DRIVER_CALL, "some calls to the CUDA driver"},
    {KIND_INTERNAL_LAUNCH, "the CUDA driver's own launches"},
    {KIND_DEVICE, "the names and properties of GPUs"},
    {KIND_OVERHEAD, "the CUDA driver's overheads"},
};

static void explain_refusal(int result)
{
    if (result == RESULT_OTHER_SUBSCRIBER)
        cupti_remark("CUDA work was not recorded: another tool uses CUPTI, which serves only one; "
                     "run without Nsight, cuda-gdb and the program's own profiler");
    else if (result == RESULT_NOT_INITIALIZED)
        cupti_remark("CUDA work was not recorded: %s could not start; it may be newer than the "
                     "driver, so name an older one in LANEWISE_CUPTI",
                     cupti_path);
    else
        cupti_remark("CUDA work was not recorded: %s answered %s", cupti_path,
                     cupti_describe(result));
}

static void enable_further_kinds(void)
{
    for (size_t i = 0; i < sizeof further_kinds / sizeof *further_kinds; i++) {
        int result = cupti.ActivityEnable(further_kinds[i].kind);
        if (result)
            cupti_remark("%s are not recorded: CUPTI answered %s", further_kinds[i].subject,
                         cupti_describe(result));
    }
}

static int start_tracing(void *subscriber)
{
    if (cupti.SetThreadIdType(THREAD_IDS_OF_SYSTEM))
        cupti_remark("some CUDA calls are not recorded: CUPTI cannot say which thread made them");
    int result = buffers_register();
    if (result)
        return result;
    callbacks_enable(subscriber);
    if ((result = cupti.ActivityEnable(KIND_KERNEL)))
        return result;
    enable_further_kinds();
    api_table_mute();
    return 0;
}

static void abandon_in_child(void)
{
    cupti_is_abandoned = true;
}

// After a refusal to subscribe, nothing more is asked: it would disturb whoever holds CUPTI.
static void attach(void)
{
    void *subscriber = NULL;
    int result = cupti.Subscribe(&subscriber, callbacks_receive, NULL);
    if (!result && (result = start_tracing(subscriber)))
        cupti.Unsubscribe(subscriber);
    if (result) {
        explain_refusal(result);
        return;
    }
    pthread_atfork(NULL, NULL, abandon_in_child);
    flusher_start();
}

// Always reports success, so that the program runs on whatever happens here.
ENTRY_POINT int InitializeInjection(void)
{
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    PRESERVE_HOST_STATE();
    if (!atomic_flag_test_and_set(&has_run) && agent_start(INTERFACE_CUDA) && cupti_load())
        attach();
    return 1;
}

// injection.c: the CUDA agent's entry point. The driver calls it as it starts, in the library that
// CUDA_INJECTION64_PATH names. It may call CUPTI but not CUDA, and the order of the calls matters.
#include "cuda/callbacks.h"
#include "cuda/flusher.h"
#include "cuda/guest.h"
#include "cuda/subscription.h"
#include "cuda/tracing.h"

static void explain_refusal(int result)
{
    if (result == RESULT_OTHER_SUBSCRIBER)
        cupti_remark("CUDA work was not recorded: another tool uses CUPTI, which serves only one; "
                     "run without Nsight and cuda-gdb, and start the program's own profiler after "
                     "its first CUDA call");
    else if (result == RESULT_NOT_INITIALIZED)
        cupti_remark("CUDA work was not recorded: %s could not start; it may be newer than the "
                     "driver, so name an older one in LANEWISE_CUPTI",
                     cupti_path);
    else
        cupti_remark("CUDA work was not recorded: %s answered %s", cupti_path,
                     cupti_describe(result));
}

static void abandon_in_child(void)
{
    cupti_is_abandoned = true;
}

// Returns false, having told the user why.
static bool start_tracing(void)
{
    if (!guest_intercept()) {
        cupti_remark("CUDA work was not recorded: the program may not change the protection of its "
                     "memory, so a profiler of its own could not have been given its turn");
        return false;
    }
    callbacks_enable();
    int result = tracing_start();
    if (result)
        explain_refusal(result);
    return !result;
}

// After a refusal to subscribe, nothing more is asked: it would disturb whoever holds CUPTI.
static void attach(void)
{
    int result = subscription_open(callbacks_receive);
    if (result) {
        explain_refusal(result);
        return;
    }
    pthread_atfork(NULL, NULL, abandon_in_child);
    if (start_tracing())
        flusher_start();
    else
        subscription_close();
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

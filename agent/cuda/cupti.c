#include "cuda/cupti.h"

#include "cupti/search.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *cupti_library;
struct cupti_functions cupti;
uint32_t cupti_version;
const char *cupti_path;
atomic_bool cupti_is_abandoned;

#define FIND(name) (cupti.name = dlsym(library, "cupti" #name))

static bool find_functions(void *library)
{
    FIND(EnableDomain);
    FIND(EnableAllDomains);
    FIND(Finalize);
    FIND(Subscribe_v2);
    FIND(ProfilerInitialize);
    FIND(PCSamplingEnable);
    FIND(ActivityEnableHWTrace);
    FIND(ActivityRegisterTimestampCallback);
    FIND(ActivityEnableContext);
    FIND(ActivityDisableContext);
    FIND(ActivityEnableRuntimeApi);
    FIND(ActivityEnableDriverApi);
    bool is_whole =
        FIND(GetVersion) && FIND(GetResultString) && FIND(GetTimestamp) && FIND(GetCallbackName) &&
        FIND(Subscribe) && FIND(Unsubscribe) && FIND(EnableCallback) && FIND(SetThreadIdType) &&
        FIND(GetContextId) && FIND(GetDeviceId) && FIND(GetStreamIdEx) && FIND(GetGraphNodeId) &&
        FIND(ActivitySetAttribute) && FIND(ActivityRegisterCallbacks) && FIND(ActivityEnable) &&
        FIND(ActivityEnableAndDump) && FIND(ActivityDisable) && FIND(ActivityFlushAll) &&
        FIND(ActivityGetNextRecord) && FIND(ActivityGetNumDroppedRecords);
    dlerror();
    return is_whole;
}

static void explain_absence(void)
{
    const char *chosen = secure_getenv(CUPTI_VARIABLE);
    if (chosen && *chosen)
        cupti_remark("CUDA work was not recorded: " CUPTI_VARIABLE
                     " names %s, which cannot be loaded; correct it or unset it",
                     chosen);
    else
        cupti_remark("CUDA work was not recorded: no libcupti for this driver was found; install "
                     "one (see: lanewise doctor), or name its file in " CUPTI_VARIABLE);
}

bool cupti_load(void)
{
    void *library = cupti_search();
    if (!library) {
        explain_absence();
        return false;
    }
    cupti_library = library;
    cupti_path = cupti_search_path_of(library);
    if (find_functions(library) && !cupti.GetVersion(&cupti_version) &&
        cupti_version >= VERSION_OLDEST && cupti_version < VERSION_TOO_NEW)
        return true;
    cupti_remark("CUDA work was not recorded: %s is not the CUPTI of CUDA 12 or 13", cupti_path);
    return false;
}

const char *cupti_describe(int result)
{
    const char *text = NULL;
    return !cupti.GetResultString(result, &text) && text ? text : "an unknown error";
}

void cupti_remark(const char *format, ...)
{
    char message[PATH_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    struct agent_thread *thread = agent_enter();
    if (thread) {
        agent_remark(thread, message);
        agent_leave(thread);
    }
}

int64_t cupti_widen(uint32_t correlation)
{
    // It is moved only in strides, so that threads seldom write to it.
    static _Atomic int64_t latest;
    enum { STRIDE = 1 << 20 };
    if (!correlation)
        return 0;
    int64_t known = atomic_load_explicit(&latest, memory_order_relaxed);
    int64_t wide = known ? known + (int32_t)(correlation - (uint32_t)known) : correlation;
    if (wide - known > STRIDE)
        atomic_store_explicit(&latest, wide, memory_order_relaxed);
    return wide;
}

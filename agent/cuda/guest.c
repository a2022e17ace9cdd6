// guest.c: each function here takes the place of the one of CUPTI's that the table at the end
// names.
#include "cuda/guest.h"

#include "core/redirect.h"
#include "cuda/buffers.h"
#include "cuda/subscription.h"
#include "cuda/turns.h"

static void end_call(const bool *unused)
{
    (void)unused;
    turns_end_guest_call();
}

// Begins a function's body, and declares `is_guests_turn`.
#define GUEST_CALL(need) \
    __attribute__((cleanup(end_call), unused)) bool is_guests_turn = turns_begin_guest_call(need)

// Callbacks

static int subscribe(void **subscriber, cupti_callback *callback, void *user)
{
    GUEST_CALL(NEED_NOTHING);
    return shared_subscribe(subscriber, callback, user);
}

static int unsubscribe(void *subscriber)
{
    GUEST_CALL(NEED_NOTHING);
    return shared_unsubscribe(subscriber);
}

// A guest that watches calls would count the taking of our stacks as part of them.
static enum guest_need need_for_callbacks(uint32_t is_enabled, uint32_t domain)
{
    return is_enabled && (domain == DOMAIN_DRIVER || domain == DOMAIN_RUNTIME) ? NEED_TURN
                                                                               : NEED_NOTHING;
}

static int enable_callback(uint32_t is_enabled, void *subscriber, uint32_t domain, uint32_t id)
{
    GUEST_CALL(need_for_callbacks(is_enabled, domain));
    return shared_enable_callback(is_enabled, subscriber, domain, id);
}

static int enable_domain(uint32_t is_enabled, void *subscriber, uint32_t domain)
{
    GUEST_CALL(need_for_callbacks(is_enabled, domain));
    return shared_enable_domain(is_enabled, subscriber, domain);
}

static int enable_all_domains(uint32_t is_enabled, void *subscriber)
{
    GUEST_CALL(need_for_callbacks(is_enabled, DOMAIN_DRIVER));
    return shared_enable_all_domains(is_enabled, subscriber);
}

// Settings

static int set_thread_id_type(uint32_t type)
{
    GUEST_CALL(NEED_TURN);
    int result = cupti.SetThreadIdType(type);
    if (!result)
        guest.thread_id_type = type;
    return result;
}

static int set_clock(cupti_clock *clock)
{
    GUEST_CALL(NEED_TURN);
    int result = cupti.ActivityRegisterTimestampCallback(clock);
    if (!result)
        guest.clock = clock;
    return result;
}

// The agent sets none, and works with any. This one must not change while kinds are on.
static int set_attribute(uint32_t attribute, size_t *size, void *value)
{
    GUEST_CALL(attribute == ATTRIBUTE_PER_THREAD_BUFFERS ? NEED_TURN : NEED_NOTHING);
    return cupti.ActivitySetAttribute(attribute, size, value);
}

static int set_buffers(cupti_buffer_request *request, cupti_buffer_return *give_back)
{
    GUEST_CALL(NEED_TURN);
    int result = buffers_register_guest(request, give_back);
    if (!result)
        guest.is_preparing = true;
    return result;
}

// Activities

static int note_enabled(int result, uint32_t kind)
{
    if (!result)
        guest.enablings[kind % KIND_LIMIT]++;
    return result;
}

static int enable_kind(uint32_t kind)
{
    GUEST_CALL(NEED_TURN);
    return note_enabled(cupti.ActivityEnable(kind), kind);
}

static int enable_and_dump(uint32_t kind)
{
    GUEST_CALL(NEED_TURN);
    return note_enabled(cupti.ActivityEnableAndDump(kind), kind);
}

static int enable_in_context(void *context, uint32_t kind)
{
    GUEST_CALL(NEED_TURN);
    return note_enabled(cupti.ActivityEnableContext(context, kind), kind);
}

static int enable_runtime_call(uint32_t id, uint8_t is_enabled)
{
    GUEST_CALL(NEED_TURN);
    int result = cupti.ActivityEnableRuntimeApi(id, is_enabled);
    return is_enabled ? note_enabled(result, KIND_RUNTIME_CALL) : result;
}

static int enable_driver_call(uint32_t id, uint8_t is_enabled)
{
    GUEST_CALL(NEED_TURN);
    int result = cupti.ActivityEnableDriverApi(id, is_enabled);
    return is_enabled ? note_enabled(result, KIND_DRIVER_CALL) : result;
}

static int disable_kind(uint32_t kind)
{
    GUEST_CALL(NEED_NOTHING);
    int result = is_guests_turn ? cupti.ActivityDisable(kind) : 0;
    if (!result) {
        guest.enablings[kind % KIND_LIMIT] = 0;
        guest.is_preparing = false;
    }
    return result;
}

static int disable_in_context(void *context, uint32_t kind)
{
    GUEST_CALL(NEED_NOTHING);
    int result = is_guests_turn ? cupti.ActivityDisableContext(context, kind) : 0;
    if (!result && guest.enablings[kind % KIND_LIMIT]) {
        guest.enablings[kind % KIND_LIMIT]--;
        guest.is_preparing = false;
    }
    return result;
}

static int flush_all(uint32_t flush)
{
    GUEST_CALL(NEED_NOTHING);
    return is_guests_turn ? cupti.ActivityFlushAll(flush) : 0;
}

// What the agent does not come back from

// Attaching again has crashed programs with graphs, and given their launches wrong correlations.
static int finalize(void)
{
    GUEST_CALL(NEED_ALL);
    int result = cupti.Finalize();
    if (!result)
        subscription_forget();
    return result;
}

// Its user may go on to the other _v2 functions, which do not mix with those that we call.
static int subscribe_v2(void **subscriber, cupti_callback *callback, void *user, void *parameters)
{
    GUEST_CALL(NEED_ALL);
    return cupti.Subscribe_v2(subscriber, callback, user, parameters);
}

// It changes how kernels are timed, and cannot be turned off.
static int enable_hardware_trace(uint8_t is_enabled)
{
    GUEST_CALL(is_enabled ? NEED_ALL : NEED_TURN);
    return cupti.ActivityEnableHWTrace(is_enabled);
}

// Counters and samples would include the code that tracing adds to kernels.
static int start_counters(void *parameters)
{
    GUEST_CALL(NEED_ALL);
    return cupti.ProfilerInitialize(parameters);
}

static int start_sampling(void *parameters)
{
    GUEST_CALL(NEED_ALL);
    return cupti.PCSamplingEnable(parameters);
}

// The two must be of one type.
#define REPLACE(name, function)                                  \
    {                                                            \
        .symbol = "cupti" #name, .original = (void *)cupti.name, \
        .replacement = (void *)(__typeof__(cupti.name))          \
        {                                                        \
            function                                             \
        }                                                        \
    }

bool guest_intercept(void)
{
    const struct redirection table[] = {
        REPLACE(Subscribe, subscribe),
        REPLACE(Unsubscribe, unsubscribe),
        REPLACE(EnableCallback, enable_callback),
        REPLACE(EnableDomain, enable_domain),
        REPLACE(EnableAllDomains, enable_all_domains),
        REPLACE(SetThreadIdType, set_thread_id_type),
        REPLACE(ActivityRegisterTimestampCallback, set_clock),
        REPLACE(ActivitySetAttribute, set_attribute),
        REPLACE(ActivityRegisterCallbacks, set_buffers),
        REPLACE(ActivityEnable, enable_kind),
        REPLACE(ActivityEnableAndDump, enable_and_dump),
        REPLACE(ActivityEnableContext, enable_in_context),
        REPLACE(ActivityEnableRuntimeApi, enable_runtime_call),
        REPLACE(ActivityEnableDriverApi, enable_driver_call),
        REPLACE(ActivityDisable, disable_kind),
        REPLACE(ActivityDisableContext, disable_in_context),
        REPLACE(ActivityFlushAll, flush_all),
        REPLACE(Finalize, finalize),
        REPLACE(Subscribe_v2, subscribe_v2),
        REPLACE(ActivityEnableHWTrace, enable_hardware_trace),
        REPLACE(ProfilerInitialize, start_counters),
        REPLACE(PCSamplingEnable, start_sampling),
    };
    return redirect_library(cupti_library, table, sizeof table / sizeof *table);
}

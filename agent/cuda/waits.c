#include "cuda/waits.h"

#include "cuda/places.h"

static void send_event(struct record_event record)
{
    struct agent_thread *thread = agent_enter();
    if (thread) {
        CUDA_SEND(thread, RECORD_EVENT, record);
        agent_leave(thread);
    }
}

static void send_wait(struct record_wait record)
{
    struct agent_thread *thread = record.waiting_stream < 0 ? NULL : agent_enter();
    if (thread) {
        CUDA_SEND(thread, RECORD_WAIT, record);
        agent_leave(thread);
    }
}

static int64_t find_device(void *context)
{
    PRESERVE_HOST_STATE();
    uint32_t device;
    return context && !cupti.GetDeviceId(context, &device) ? (int64_t)device : -1;
}

// An event goes by its handle.
void waits_send(struct api_function function, const struct cupti_call *call)
{
    void *const *handles = call->handles;
    struct record_wait wait = {.correlation = cupti_widen(call->correlation),
                               .awaited_kind = RECORDED_FOR_EVENT_NUMBER};
    if (!handles && function.link != LINK_WAITS_FOR_DEVICE)
        return;
    switch (function.link) {
    case LINK_RECORDS_EVENT:
        send_event((struct record_event){
            0, (intptr_t)handles[0], wait.correlation,
            places_find_stream(call->context, handles[1], function.is_per_thread)});
        return;
    case LINK_WAITS_FOR_EVENT:
        wait.awaited = (intptr_t)handles[0];
        break;
    case LINK_STREAM_WAITS_FOR_EVENT:
        wait.waiter = RECORDED_STREAM_WAITS;
        wait.waiting_stream = places_find_stream(call->context, handles[0], function.is_per_thread);
        wait.awaited = (intptr_t)handles[1];
        break;
    case LINK_WAITS_FOR_STREAM:
        wait.awaited_kind = RECORDED_FOR_STREAM;
        wait.place = places_find_stream(call->context, handles[0], function.is_per_thread);
        break;
    case LINK_WAITS_FOR_DEVICE:
        wait.awaited_kind = RECORDED_FOR_DEVICE;
        wait.place = find_device(call->context);
        break;
    case LINK_NONE:
        return;
    }
    send_wait(wait);
}

// names.c: domains, registered strings, and the names of categories, threads, devices and streams.
#include "core/handles.h"
#include "nvtx/handlers.h"

#include <stdio.h>

static size_t encode(uint32_t code_point, char *out)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point < 0xe000))
        code_point = 0xfffd;
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)(leads[more] | code_point >> 6 * more);
    for (int i = more; i--;)
        *out++ = (char)(0x80 | (code_point >> 6 * i & 0x3f));
    return (size_t)more + 1;
}

const char *nvtx_narrow(const wchar_t *wide, char room[NVTX_TEXT_BYTES])
{
    if (!wide)
        return NULL;
    size_t size = 0;
    for (; *wide && size + 4 < NVTX_TEXT_BYTES; wide++)
        size += encode((uint32_t)*wide, room + size);
    room[size] = '\0';
    return room;
}

nvtx_handle nvtx_create_domain(const char *name)
{
    return name ? handle_for_text(HANDLE_NVTX_DOMAIN, name) : NULL;
}

nvtx_handle nvtx_register_string(nvtx_handle domain, const char *text)
{
    (void)domain;
    return text ? handle_for_text(HANDLE_NVTX_STRING, text) : NULL;
}

static const void *category_handle(nvtx_handle domain, uint32_t category)
{
    return (const void *)((uintptr_t)(domain ? domain->values[0] : 0) << 32 | category);
}

void nvtx_name_category(nvtx_handle domain, uint32_t category, const char *name)
{
    handle_set(HANDLE_NVTX_CATEGORY, category_handle(domain, category),
               (struct handle_values){(intptr_t)nvtx_register_string(domain, name)});
}

uint32_t nvtx_define_category(struct agent_thread *thread, nvtx_handle domain, uint32_t category)
{
    struct handle_values name;
    handle_find(HANDLE_NVTX_CATEGORY, category_handle(domain, category), &name);
    if (name.first)
        return agent_text(thread, ((nvtx_handle)name.first)->key);
    char number[sizeof "4294967295"];
    snprintf(number, sizeof number, "%u", category);
    return agent_text(thread, number);
}

static void send_label(enum agent_interface interface, struct record_label label, const char *name)
{
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    label.name = agent_text(thread, name);
    AGENT_SEND(thread, (uint8_t)interface, RECORD_LABEL, label);
    agent_leave(thread);
}

// Many programs pass `pthread_self()` for a thread's id. The recorder ignores an id of no thread.
void nvtx_name_thread(uint32_t tid, const char *name)
{
    bool is_own = tid == (uint32_t)pthread_self() || tid == (uint32_t)host_thread_id();
    send_label(INTERFACE_NVTX, (struct record_label){0, RECORDED_THREAD_LABEL, is_own ? 0 : tid},
               name);
}

void nvtx_name_cuda_device(int device, const char *name)
{
    send_label(INTERFACE_CUDA, (struct record_label){0, RECORDED_DEVICE_LABEL, 0, device}, name);
}

static void name_handle(enum agent_interface interface, enum recorded_label label,
                        enum handle_kind kind, const void *handle, const char *name)
{
    struct handle_values number;
    if (handle_find(kind, handle, &number))
        send_label(interface, (struct record_label){0, label, 0, number.first}, name);
}

void nvtx_name_cuda_stream(const void *stream, const char *name)
{
    name_handle(INTERFACE_CUDA, RECORDED_STREAM_LABEL, HANDLE_CUDA_STREAM, stream, name);
}

void nvtx_name_opencl_device(const void *device, const char *name)
{
    name_handle(INTERFACE_OPENCL, RECORDED_DEVICE_LABEL, HANDLE_OPENCL_DEVICE, device, name);
}

void nvtx_name_opencl_queue(const void *queue, const char *name)
{
    name_handle(INTERFACE_OPENCL, RECORDED_STREAM_LABEL, HANDLE_OPENCL_QUEUE, queue, name);
}

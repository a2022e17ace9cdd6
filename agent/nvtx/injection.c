// injection.c: NVTX's entry point, and the many forms in which each of its functions comes.
#include "nvtx/handlers.h"

#define TEXT(type, text)                                                \
    &(struct nvtx_attributes)                                           \
    {                                                                   \
        0, sizeof(struct nvtx_attributes), .message_type = (type), text \
    }
#define NARROW(wide) nvtx_narrow(wide, (char[NVTX_TEXT_BYTES]){0})

static void mark(const struct nvtx_attributes *attributes)
{
    nvtx_mark(NULL, attributes);
}

static void mark_narrow(const char *text)
{
    mark(TEXT(NVTX_ABI_NARROW, text));
}

static void mark_wide(const wchar_t *text)
{
    mark(TEXT(NVTX_ABI_WIDE, text));
}

static uint64_t start(const struct nvtx_attributes *attributes)
{
    return nvtx_start(NULL, attributes);
}

static uint64_t start_narrow(const char *text)
{
    return start(TEXT(NVTX_ABI_NARROW, text));
}

static uint64_t start_wide(const wchar_t *text)
{
    return start(TEXT(NVTX_ABI_WIDE, text));
}

static void end(uint64_t range)
{
    nvtx_end(NULL, range);
}

static int push(const struct nvtx_attributes *attributes)
{
    return nvtx_push(NULL, attributes);
}

static int push_wide(const wchar_t *text)
{
    return push(TEXT(NVTX_ABI_WIDE, text));
}

static int pop(void)
{
    return nvtx_pop(NULL);
}

static void name_category(uint32_t category, const char *name)
{
    nvtx_name_category(NULL, category, name);
}

static void name_domain_category_wide(nvtx_handle domain, uint32_t category, const wchar_t *name)
{
    nvtx_name_category(domain, category, NARROW(name));
}

static nvtx_handle register_string_wide(nvtx_handle domain, const wchar_t *text)
{
    return nvtx_register_string(domain, NARROW(text));
}

static nvtx_handle create_domain_wide(const wchar_t *name)
{
    return nvtx_create_domain(NARROW(name));
}

// Defines NAME_wide, for a function that gives something a name.
#define WIDE_FORM(name, type)                                  \
    static void name##_wide(type subject, const wchar_t *text) \
    {                                                          \
        name(subject, NARROW(text));                           \
    }

WIDE_FORM(name_category, uint32_t)
WIDE_FORM(nvtx_name_thread, uint32_t)
WIDE_FORM(nvtx_name_cuda_device, int)
WIDE_FORM(nvtx_name_cuda_stream, const void *)
WIDE_FORM(nvtx_name_opencl_device, const void *)
WIDE_FORM(nvtx_name_opencl_queue, const void *)

#define HANDLER(module, id, function)                    \
    {                                                    \
        NVTX_ABI_##module, id, (nvtx_function)(function) \
    }

// The ids are NVTX's. A function with no handler does nothing.
static const struct {
    int module;
    unsigned id;
    nvtx_function function;
} handlers[] = {
    HANDLER(CORE, 1, mark),
    HANDLER(CORE, 2, mark_narrow),
    HANDLER(CORE, 3, mark_wide),
    HANDLER(CORE, 4, start),
    HANDLER(CORE, 5, start_narrow),
    HANDLER(CORE, 6, start_wide),
    HANDLER(CORE, 7, end),
    HANDLER(CORE, 8, push),
    HANDLER(CORE, 9, nvtx_push_text),
    HANDLER(CORE, 10, push_wide),
    HANDLER(CORE, 11, pop),
    HANDLER(CORE, 12, name_category),
    HANDLER(CORE, 13, name_category_wide),
    HANDLER(CORE, 14, nvtx_name_thread),
    HANDLER(CORE, 15, nvtx_name_thread_wide),
    HANDLER(DOMAINS, 1, nvtx_mark),
    HANDLER(DOMAINS, 2, nvtx_start),
    HANDLER(DOMAINS, 3, nvtx_end),
    HANDLER(DOMAINS, 4, nvtx_push),
    HANDLER(DOMAINS, 5, nvtx_pop),
    HANDLER(DOMAINS, 8, nvtx_name_category),
    HANDLER(DOMAINS, 9, name_domain_category_wide),
    HANDLER(DOMAINS, 10, nvtx_register_string),
    HANDLER(DOMAINS, 11, register_string_wide),
    HANDLER(DOMAINS, 12, nvtx_create_domain),
    HANDLER(DOMAINS, 13, create_domain_wide),
    HANDLER(CUDA, 1, nvtx_name_cuda_device),
    HANDLER(CUDA, 2, nvtx_name_cuda_device_wide),
    HANDLER(CUDA, 5, nvtx_name_cuda_stream),
    HANDLER(CUDA, 6, nvtx_name_cuda_stream_wide),
    HANDLER(CUDA_RUNTIME, 1, nvtx_name_cuda_device),
    HANDLER(CUDA_RUNTIME, 2, nvtx_name_cuda_device_wide),
    HANDLER(CUDA_RUNTIME, 3, nvtx_name_cuda_stream),
    HANDLER(CUDA_RUNTIME, 4, nvtx_name_cuda_stream_wide),
    HANDLER(OPENCL, 1, nvtx_name_opencl_device),
    HANDLER(OPENCL, 2, nvtx_name_opencl_device_wide),
    HANDLER(OPENCL, 5, nvtx_name_opencl_queue),
    HANDLER(OPENCL, 6, nvtx_name_opencl_queue_wide),
};

// Called once for each program or library that uses NVTX. It never declines for want of a recorder:
// handles made by one library's calls may be passed to another's.
ENTRY_POINT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id))
{
    const struct nvtx_callbacks_table *table = get_table(NVTX_ABI_CALLBACKS_TABLE);
    if (!table || table->size < sizeof *table)
        return 0;
    agent_start(INTERFACE_NVTX);
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        nvtx_function **slots;
        unsigned count;
        if (table->get_module_functions(handlers[i].module, &slots, &count) &&
            handlers[i].id < count && slots[handlers[i].id])
            *slots[handlers[i].id] = handlers[i].function;
    }
    return 1;
}

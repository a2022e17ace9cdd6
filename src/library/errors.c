// The library's errors. The public error is the internal one under another name.
#include "base/memory_guard.h"
#include "library/handles.h"

#include <errno.h>

// It must be there when nothing can be allocated.
static const struct error out_of_memory = {.message = "out of memory", .system_code = ENOMEM};

struct guarded_call {
    struct error *(*work)(void *context);
    void *context;
    struct error *error;
};

static void make_call(void *context)
{
    struct guarded_call *call = context;
    call->error = call->work(call->context);
}

struct lanewise_error *library_call(struct error *(*work)(void *context), void *context)
{
    struct guarded_call call = {.work = work, .context = context};
    return (struct lanewise_error *)(memory_guard(make_call, &call) ? call.error : &out_of_memory);
}

const char *lanewise_error_message(const struct lanewise_error *error)
{
    return ((const struct error *)error)->message;
}

void lanewise_error_free(struct lanewise_error *error)
{
    if ((struct error *)error != &out_of_memory)
        error_free((struct error *)error);
}

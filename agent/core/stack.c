// stack.c: turns the calling thread's frames into a stack that records can name.
#include "core/agent.h"
#include "core/known_code.h"
#include "core/native_stack.h"
#include "core/python.h"
#include "core/unwind_tables.h"

static void prepare_stacks(void)
{
    unwind_tables_load();
    python_find_interpreter();
}

// Not as the library is loaded, when no system call is known to be safe; nor when the first stack
// is wanted, when the program may hold a lock that its loader needs.
void agent_prepare_stacks(void)
{
    static pthread_once_t preparing = PTHREAD_ONCE_INIT;
    pthread_once(&preparing, prepare_stacks);
}

static void explain_missing_stacks(struct agent_thread *thread)
{
    static atomic_flag is_explained = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_explained))
        agent_remark(thread, "launches have no stacks, as the program could not load "
                             "libgcc_s.so.1; install it (libgcc-s1)");
}

static uint32_t define_native(struct agent_thread *thread, struct native_stack *native)
{
    if (native->definition && native->epoch == thread->epoch)
        return native->definition;
    bool is_cut = native->count && native->addresses[0] == STACK_CUT;
    known_code_send(thread, native->addresses + is_cut, native->count - is_cut);
    native->definition = agent_define(thread, MESSAGE_DEFINE_STACK, native->addresses,
                                      native->count * sizeof *native->addresses);
    native->epoch = thread->epoch;
    return native->definition;
}

uint32_t agent_stack(struct agent_thread *thread)
{
    bool has_unloaded;
    struct native_stack *native = native_stack_capture(&thread->native_stacks, &has_unloaded);
    if (has_unloaded) {
        known_code_forget(thread);
        agent_forget_definitions(thread);
    }
    if (!native) {
        explain_missing_stacks(thread);
        return 0;
    }
    uint32_t definition = define_native(thread, native);
    uint32_t with_python = definition ? python_define_stack(thread, native) : 0;
    return with_python ? with_python : definition;
}

void agent_open_call(enum agent_interface interface, const char *name, int64_t start)
{
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    struct record_call call = {start, start, .flags = RECORDED_IS_UNCLOSED};
    if (name) {
        call.stack = agent_stack(thread);
        call.name = agent_text(thread, name);
    }
    agent_send(thread, (struct message){MESSAGE_OPEN_CALL, interface, name ? sizeof call : 0},
               &call);
    agent_leave(thread);
}

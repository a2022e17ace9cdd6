#include "core/host.h"
#include "core/unwind_tables.h"

#include <dlfcn.h>

// GCC's `struct dwarf_eh_bases`.
struct table_bases {
    const void *text, *data, *function;
};

static const void *(*find_table)(const void *address, struct table_bases *bases);

// Code that never runs. Its table says that it has no caller.
extern const char agent_outermost[] __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        ".globl agent_outermost\n"
        ".hidden agent_outermost\n"
        "agent_outermost: .cfi_startproc\n"
        ".cfi_undefined rip\n"
        "ud2\n"
        ".cfi_endproc\n"
        ".popsection");

void unwind_tables_load(void)
{
    PRESERVE_HOST_STATE();
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
    find_table = library ? dlsym(library, "_Unwind_Find_FDE") : NULL;
    if (!find_table)
        dlerror();
}

bool unwind_tables_are_ready(void)
{
    return find_table;
}

// The unwinder calls this by name.
__attribute__((visibility("hidden"))) const void *_Unwind_Find_FDE(const void *address,
                                                                   struct table_bases *bases)
{
    const void *table = find_table(address, bases);
    if (table)
        return table;
    table = find_table(agent_outermost, bases);
    bases->function = address;
    return table;
}

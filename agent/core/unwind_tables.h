// unwind_tables.h: serves the copy of GCC's unwinder that is linked into the agent.
//
// The program's own libgcc_s finds the tables, since compilers at run time register theirs there.
// Its unwinder is not used, though. At a return address that has no table it reads the code, and so
// crashes if the address is invalid, as it may be at the top of a fiber's stack. Ours stops there.
#pragma once
#include <stdbool.h>

// Call it once, before the rest.
void unwind_tables_load(void);

// False if libgcc_s could not be loaded. The unwinder must then not be called.
bool unwind_tables_are_ready(void);

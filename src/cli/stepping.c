#include "cli/stepping.h"

#include <stddef.h>

#define AT(field) offsetof(struct step_request, field)

const struct option_spec stepping_options[] = {
    {"function", 0, OPTION_TEXT, AT(function), "NAME",
     "Follow one call of this host function, with its callees"},
    {"call", 0, OPTION_INTEGER, AT(call), "N",
     "Which call, or with --at which visit to the line, from 1", .minimum = 1},
    {"at", 0, OPTION_TEXT, AT(at), "FILE:LINE",
     "Start at this line, and run to the end of its function"},
    {"kernel", 0, OPTION_TEXT, AT(kernel), "NAME", "Follow one thread of this CUDA kernel"},
    {"launch", 0, OPTION_INTEGER, AT(launch), "N", "Which launch of it, from 1", .minimum = 1},
    {"block", 0, OPTION_TEXT, AT(block_text), "X,Y,Z", "The thread's block (default 0,0,0)"},
    {"thread", 0, OPTION_TEXT, AT(thread_text), "X,Y,Z",
     "The thread within its block (default 0,0,0)"},
    {"max-steps", 0, OPTION_INTEGER, AT(max_steps), "N",
     "Stop listing after this many instructions (default 1000000)", .minimum = 1,
     .maximum = INT32_MAX},
    {"engine", 0, OPTION_CHOICE, AT(engine), "ENGINE",
     "How to step. auto uses ptrace on the host, and gdb, as cuda-gdb, for a kernel",
     .choices = (const char *const[]){"auto", "ptrace", "gdb", NULL}},
    {"debugger", 0, OPTION_PATH, AT(debugger), "PATH", "The gdb or cuda-gdb to use"},
    {"debugger-timeout", 0, OPTION_SECONDS, AT(debugger_timeout_ns), "SECONDS",
     "Give up on a debugger that is silent for this long (default 20)", .minimum = 0.1},
    {0},
};

// interrupted_call.h: undoes the two ways in which a timer's signal can touch a system call.
//
// 1. The timer runs out just as a call goes to sleep, and its signal waits for the call's end. If
//    one of the program's own signals brings that end, the kernel handles ours first, and so starts
//    the call again where the program's handler asked for EINTR. Ctrl-C would not end a `read`.
// 2. io_uring_enter does the work that is due on the way back to user mode before it sleeps, so it
//    alone meets the signal early, and returns.
#pragma once
#include <stdbool.h>
#include <ucontext.h>

// Returns true if the thread waits on an io_uring. Its timer must then count only time in user
// mode.
bool interrupted_call_repair(ucontext_t *context);

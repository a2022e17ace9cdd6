// interrupted_call.h: undoes the ways in which a timer's signal can touch a system call.
//
// If the timer runs out just as a call goes to sleep, its signal waits for the call's end. That
// matters when some other signal brings that end:
//
// 1. One that the program handles. The kernel takes ours first, and so starts the call again where
//    the program's handler asked for EINTR. Ctrl-C would not end a `read`.
// 2. One that it does not, such as SIGCONT. Calls like `poll` then start again unseen, but only if
// no
//    handler runs; with ours they fail with EINTR.
//
// And io_uring_enter does the work that is due on the way back to user mode before it sleeps, so it
// alone meets our signal early, and returns as in 2.
#pragma once
#include <stdbool.h>
#include <ucontext.h>

// Returns true if the thread is prone to 2. Its timer must then count only time in user mode.
bool interrupted_call_repair(ucontext_t *context);
